"""The little of Spark SQL that RDD programs use: Row, and the two ends of a DataFrame."""

import importlib
from typing import Any

from pyspark.jvm import placeholders
from pyspark.sql.session import SparkSession, SQLContext
from pyspark.sql.types import Row
from rddfs.base import channel

__all__ = ["Row", "SQLContext", "SparkSession"]

_MODULES = {"DataFrame": "dataframe", "DataFrameReader": "reader", "DataFrameWriter": "writer"}
_placeholder = placeholders(__name__, {
    *_MODULES, "Catalog", "Column", "GroupedData", "HiveContext", "Observation", "UDFRegistration",
    "Window", "WindowSpec"})


def __getattr__(name: str) -> Any:
    if name in _MODULES and not channel.setup.master:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    return _placeholder(name)
