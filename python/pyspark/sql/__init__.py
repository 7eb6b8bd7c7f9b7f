"""The little of Spark SQL that RDD programs use: Row, and a session to start from."""

from pyspark.jvm import placeholders
from pyspark.sql.session import SparkSession, SQLContext
from pyspark.sql.types import Row

__all__ = ["Row", "SQLContext", "SparkSession"]

__getattr__ = placeholders(__name__, {
    "Catalog", "Column", "DataFrame", "DataFrameReader", "DataFrameWriter", "GroupedData",
    "HiveContext", "Observation", "UDFRegistration", "Window", "WindowSpec"})
