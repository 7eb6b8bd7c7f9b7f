"""The rows of spark.read.text, which rddfs reads itself even with --master."""

from pyspark import paths
from pyspark.context import SparkContext
from pyspark.rdd import RDD
from pyspark.sql.types import Row
from rddfs.graph import steps


def text_rows(context: SparkContext, where: paths.Path | list[str], whole: bool) -> RDD[Row]:
    """Rows with the one field `value`."""
    path = ",".join(where) if isinstance(where, list) else where
    texts: RDD[str] = context.textFile(path, 1)
    if whole:
        texts = context.wholeTextFiles(path, 1).values()
    for step in texts.step.ancestry(lambda step: False):
        step.operator = ""
    return context._make("text", steps.map(texts.step, lambda text: Row(value=text)))
