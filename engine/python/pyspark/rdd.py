"""The RDD class. Its methods are in pyspark.operations, by topic."""

from pyspark.jvm import refusal
from pyspark.operations.base import T
from pyspark.operations.joining import Joining
from pyspark.operations.ordering import Ordering
from pyspark.operations.sampling import Sampling
from pyspark.operations.saving import Saving
from pyspark.operations.statistics import BoundedFloat, Statistics
from pyspark.partitioner import Partitioner, portable_hash

__all__ = ["BoundedFloat", "Partitioner", "PipelinedRDD", "RDD", "portable_hash"]


class RDD(Joining[T], Ordering[T], Sampling[T], Statistics[T], Saving[T]):
    """A lazy, partitioned sequence of records."""

    barrier = refusal("RDD.barrier")
    saveAsHadoopDataset = refusal("RDD.saveAsHadoopDataset")
    saveAsHadoopFile = refusal("RDD.saveAsHadoopFile")
    saveAsNewAPIHadoopDataset = refusal("RDD.saveAsNewAPIHadoopDataset")
    saveAsNewAPIHadoopFile = refusal("RDD.saveAsNewAPIHadoopFile")
    saveAsPickleFile = refusal("RDD.saveAsPickleFile")
    saveAsSequenceFile = refusal("RDD.saveAsSequenceFile")
    toDF = refusal("RDD.toDF")
    withResources = refusal("RDD.withResources")


PipelinedRDD = RDD
