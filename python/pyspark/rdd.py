"""The RDD class. Its methods are in pyspark.operations, by topic."""

from typing import Any

from pyspark import remote
from pyspark.jvm import delegated, unsupported, require_spark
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

    barrier = unsupported("RDD.barrier")
    saveAsHadoopDataset = delegated("RDD.saveAsHadoopDataset")
    saveAsHadoopFile = delegated("RDD.saveAsHadoopFile")
    saveAsNewAPIHadoopDataset = delegated("RDD.saveAsNewAPIHadoopDataset")
    saveAsNewAPIHadoopFile = delegated("RDD.saveAsNewAPIHadoopFile")
    saveAsPickleFile = delegated("RDD.saveAsPickleFile")
    saveAsSequenceFile = delegated("RDD.saveAsSequenceFile")
    withResources = unsupported("RDD.withResources")

    def toDF(self, schema: object = None, sampleRatio: float | None = None) -> Any:
        require_spark("RDD.toDF")
        return remote.call_spark("session", []).createDataFrame(self, schema, sampleRatio)


PipelinedRDD = RDD
