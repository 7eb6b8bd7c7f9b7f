"""PySpark's RDD API, on the rddfs engine. rddfs-api(7) is the reference."""

import sys
from threading import Thread as InheritableThread

from pyspark.accumulators import Accumulator, AccumulatorParam
from pyspark.broadcast import Broadcast
from pyspark.conf import SparkConf
from pyspark.context import SPARK_VERSION, SparkContext
from pyspark.files import SparkFiles
from pyspark.jvm import MissingPackages, placeholders
from pyspark.rdd import RDD
from pyspark.serializers import CPickleSerializer, MarshalSerializer
from pyspark.sql import Row, SQLContext
from pyspark.storagelevel import StorageLevel
from pyspark.taskcontext import TaskContext

__version__ = SPARK_VERSION
__all__ = ["Accumulator", "AccumulatorParam", "Broadcast", "CPickleSerializer", "InheritableThread",
           "MarshalSerializer", "RDD", "Row", "SQLContext", "SparkConf", "SparkContext",
           "SparkFiles", "StorageLevel", "TaskContext"]

__getattr__ = placeholders(__name__, {
    "BarrierTaskContext", "BarrierTaskInfo", "BasicProfiler", "HiveContext", "Profiler",
    "RDDBarrier", "SparkJobInfo", "SparkStageInfo", "StatusTracker"})

sys.meta_path.append(MissingPackages)
