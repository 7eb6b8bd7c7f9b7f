"""The RDD class. Its methods are in pyspark.operations, by topic."""

from typing import Any

from pyspark.jvm import delegated, unsupported
from pyspark.operations.base import T
from pyspark.operations.joining import Joining
from pyspark.operations.ordering import Ordering
from pyspark.operations.sampling import Sampling
from pyspark.operations.saving import Saving
from pyspark.operations.statistics import BoundedFloat, Statistics
from pyspark.partitioner import Partitioner, portable_hash
from rddfs.graph.arrow_stream import table_of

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

    _table: Any = None

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Arrow's stream interface, with the columns that NAME.parquet would have."""
        if self._table is None:
            self._table = table_of(self.step)
        return self._table.__arrow_c_stream__(requested_schema)

    def toDF(self, schema: object = None, sampleRatio: float | None = None) -> Any:
        from pyspark.sql import SQLContext  # which imports this module

        return SQLContext(self.context).createDataFrame(self, schema, sampleRatio)


PipelinedRDD = RDD
