"""The values of one key, as groupByKey and cogroup give them."""

from rddfs.worker.groups import ResultIterable

__all__ = ["ResultIterable"]
