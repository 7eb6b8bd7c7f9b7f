"""Every member of PySpark's classes exists, with the same names for its parameters."""

import inspect

import pyspark
from pyspark.statcounter import StatCounter

# What rddfs adds, and what it has only in order to refuse.
OURS = {"csvFile", "jsonFile", "logFile", "parquetFile", "rdd", "expire",
        "encoding", "record_start", "lineSep", "with_path", "live"}
JVM = ("Hadoop", "hadoop", "ickleFile", "equenceFile", "barrier", "toDF", "withResources",
       "_profiles", "statusTracker")

for cls in (pyspark.RDD, pyspark.SparkContext, pyspark.SparkConf, pyspark.SparkFiles,
            pyspark.TaskContext, pyspark.Accumulator, StatCounter):
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        if name.startswith("_") or name in OURS:
            continue
        parameters = [one for one in inspect.signature(method).parameters if one not in OURS]
        shown = "..." if any(word in name for word in JVM) else ", ".join(parameters)
        print(f"{cls.__name__}.{name}({shown})")
