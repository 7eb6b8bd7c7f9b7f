"""Column functions can be imported, as RDD programs often do in passing, but not called."""

from pyspark.jvm import placeholders

__getattr__ = placeholders(__name__)
