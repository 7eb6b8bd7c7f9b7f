"""What is known about how an RDD's keys are spread over its partitions."""

import sys
from collections.abc import Callable, Hashable
from typing import Any

from rddfs.graph.plan import Step

_TUPLE_SEED = 0x345678
_TUPLE_FACTOR = 1000003


def portable_hash(x: Hashable) -> int:
    """A hash that is the same in every process, for None and tuples that hold it too."""
    if x is None:
        return 0
    if not isinstance(x, tuple):
        return hash(x)
    mixed = _TUPLE_SEED
    for item in x:
        mixed = ((mixed ^ portable_hash(item)) * _TUPLE_FACTOR) & sys.maxsize
    return mixed ^ len(x)


class Partitioner:
    """Equal keys lie in one partition.

    If `exact`, that is partitionFunc(key) % numPartitions. Otherwise the engine's own hash chose
    it, which is faster, and partitionFunc is only what Spark would have used.
    """

    def __init__(self, step: Step, partitionFunc: Callable[[Any], int], exact: bool) -> None:
        self._step = step
        self.partitionFunc = partitionFunc
        self.exact = exact

    @property
    def numPartitions(self) -> int:
        return self._step.partitions

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, Partitioner) and self.partitionFunc == other.partitionFunc
                and self.numPartitions == other.numPartitions)

    def __call__(self, key: Any) -> int:
        return self.partitionFunc(key) % self.numPartitions
