"""Operators that sort, number or repartition records."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pyspark.operations.base import Base, K, T, V, positive
from pyspark.operations.narrow import first_item
from pyspark.partitioner import Partitioner, portable_hash
from rddfs.base import protocol
from rddfs.compiler import Role
from rddfs.graph import sorting, steps
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function

if TYPE_CHECKING:
    from pyspark.rdd import RDD


def _unchanged(value: Any) -> Any:
    return value


def _key_of_pair(keyfunc: steps.Unary) -> steps.Unary:
    return first_item if keyfunc is _unchanged else lambda pair: keyfunc(pair[0])


def _running_totals(sizes: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    total = 0
    for index, size in sizes:
        yield index, total
        total += size


def _starts(parent: Step) -> Step:
    """Each partition holds (index, how many records come before that partition of `parent`)."""
    sizes = steps.indexed(steps.count(parent), lambda index, size: [(index, next(size))])
    together = steps.sort(sizes, first_item, True, lambda: min(parent.partitions, 1))
    return steps.place(steps.whole(together, _running_totals), _unchanged, steps.total([parent]))


def _number(records: Iterator[Any]) -> Iterator[Any]:
    """The first record is the partition's entry from _starts()."""
    _, start = next(records)
    return zip(records, itertools.count(start))


class Ordering(Base[T]):
    def sortBy(self, keyfunc: Callable[[T], Any], ascending: bool = True,
               numPartitions: int | None = None) -> RDD[T]:
        count = self._shuffle_count(numPartitions)
        return self._derive("sortBy", sorting.sort(self.step, keyfunc, ascending, count))

    def sortByKey(self: Ordering[tuple[K, V]], ascending: bool = True,
                  numPartitions: int | None = None,
                  keyfunc: Callable[[K], Any] = _unchanged) -> RDD[tuple[K, V]]:
        count = self._shuffle_count(numPartitions)
        step = sorting.sort(self.step, _key_of_pair(keyfunc), ascending, count)
        return self._derive("sortByKey", step)

    def repartitionAndSortWithinPartitions(
            self: Ordering[tuple[K, V]], numPartitions: int | None = None,
            partitionFunc: Callable[[Any], int] = portable_hash, ascending: bool = True,
            keyfunc: Callable[[K], Any] = _unchanged) -> RDD[tuple[K, V]]:
        placed = steps.place(self.step, partitionFunc, self._shuffle_count(numPartitions))
        step = steps.sort(placed, _key_of_pair(keyfunc), ascending, None)
        return self._derive("repartitionAndSortWithinPartitions", step,
                            Partitioner(step, partitionFunc, exact=True))

    def repartition(self, numPartitions: int) -> RDD[T]:
        return self._derive("repartition", steps.spread(self.step, positive(numPartitions)))

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD[T]:
        build = steps.spread if shuffle else steps.coalesce
        return self._derive("coalesce", build(self.step, positive(numPartitions)))

    def zipWithIndex(self) -> RDD[tuple[T, int]]:
        step = steps.chained([_starts(self.step), self.step], _number)
        return self._derive("zipWithIndex", step)

    def zipWithUniqueId(self) -> RDD[tuple[T, int]]:
        """Partition k of n numbers its records k, k + n, k + 2n ..."""
        def functions() -> list[Function]:
            stride = self.step.partitions
            return [Function(lambda index, records: zip(records, itertools.count(index, stride)),
                             Role.PARTITION)]

        step = Step(protocol.Step.PARTITIONS, [self.step], functions,
                    flags=protocol.Flag.SEES_INDEX)
        return self._derive("zipWithUniqueId", step)
