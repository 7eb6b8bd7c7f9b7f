"""Operators that bring equal keys together."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pyspark.operations import zeros
from pyspark.operations.base import K, T, U, V
from pyspark.operations.narrow import Narrow
from pyspark.partitioner import Partitioner, portable_hash
from pyspark.resultiterable import ResultIterable
from rddfs.base.protocol import Shuffle
from rddfs.compiler import Role
from rddfs.graph import steps
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function

if TYPE_CHECKING:
    from pyspark.rdd import RDD

Placement = Callable[[Any], int]
Gathering = Callable[[Step, steps.Count | None], Step]


def _grouping(pairs: Step, count: steps.Count | None) -> Step:
    return steps.shuffle(Shuffle.GROUP, [pairs], count)


def _combining(create: steps.Unary, add: steps.Binary, merge: steps.Binary) -> Gathering:
    return lambda pairs, count: steps.shuffle(
        Shuffle.COMBINE, [pairs], count,
        [Function(add, Role.BINARY), Function(create, Role.UNARY)], [Function(merge, Role.BINARY)])


def _aggregating(zero: Any, add: steps.Binary, merge: steps.Binary) -> Gathering:
    fresh = zeros.factory(zero)
    return _combining(lambda value: add(fresh(), value), add, merge)


class Keyed(Narrow[T]):
    def _is_placed(self, count: steps.Count, placement: Placement) -> bool:
        known = self.partitioner
        return (known is not None and known.exact and known.partitionFunc == placement
                and known.numPartitions == count())

    def _by_key(self, name: str, gather: Gathering, partitions: int | None, placement: Placement,
                pairs: Step | None = None) -> RDD[Any]:
        count = self._shuffle_count(partitions)
        exact = True
        if pairs is None and self._is_placed(count, placement):
            step = gather(self.step, None)
        elif placement is not portable_hash:
            step = gather(steps.place(pairs or self.step, placement, count), None)
        else:
            step, exact = gather(pairs or self.step, count), False
        return self._derive(name, step, Partitioner(step, placement, exact))

    def partitionBy(self: Keyed[tuple[K, V]], numPartitions: int | None,
                    partitionFunc: Placement = portable_hash) -> RDD[tuple[K, V]]:
        step = steps.place(self.step, partitionFunc, self._shuffle_count(numPartitions))
        return self._derive("partitionBy", step, Partitioner(step, partitionFunc, exact=True))

    def reduceByKey(self: Keyed[tuple[K, V]], func: Callable[[V, V], V],
                    numPartitions: int | None = None,
                    partitionFunc: Placement = portable_hash) -> RDD[tuple[K, V]]:
        def reducing(pairs: Step, count: steps.Count | None) -> Step:
            return steps.reduce_by_key(pairs, func, count)

        return self._by_key("reduceByKey", reducing, numPartitions, partitionFunc)

    def combineByKey(self: Keyed[tuple[K, V]], createCombiner: Callable[[V], U],
                     mergeValue: Callable[[U, V], U], mergeCombiners: Callable[[U, U], U],
                     numPartitions: int | None = None,
                     partitionFunc: Placement = portable_hash) -> RDD[tuple[K, U]]:
        combining = _combining(createCombiner, mergeValue, mergeCombiners)
        return self._by_key("combineByKey", combining, numPartitions, partitionFunc)

    def aggregateByKey(self: Keyed[tuple[K, V]], zeroValue: U, seqFunc: Callable[[U, V], U],
                       combFunc: Callable[[U, U], U], numPartitions: int | None = None,
                       partitionFunc: Placement = portable_hash) -> RDD[tuple[K, U]]:
        aggregating = _aggregating(zeroValue, seqFunc, combFunc)
        return self._by_key("aggregateByKey", aggregating, numPartitions, partitionFunc)

    def foldByKey(self: Keyed[tuple[K, V]], zeroValue: V, func: Callable[[V, V], V],
                  numPartitions: int | None = None,
                  partitionFunc: Placement = portable_hash) -> RDD[tuple[K, V]]:
        folding = _aggregating(zeroValue, func, func)
        return self._by_key("foldByKey", folding, numPartitions, partitionFunc)

    def groupByKey(self: Keyed[tuple[K, V]], numPartitions: int | None = None,
                   partitionFunc: Placement = portable_hash) -> RDD[tuple[K, ResultIterable[V]]]:
        return self._by_key("groupByKey", _grouping, numPartitions, partitionFunc)

    def groupBy(self, f: Callable[[T], K], numPartitions: int | None = None,
                partitionFunc: Placement = portable_hash) -> RDD[tuple[K, ResultIterable[T]]]:
        pairs = steps.map(self.step, lambda record: (f(record), record))
        return self._by_key("groupBy", _grouping, numPartitions, partitionFunc, pairs)

    def distinct(self, numPartitions: int | None = None) -> RDD[T]:
        count = self._shuffle_count(numPartitions)
        return self._derive("distinct", steps.shuffle(Shuffle.DISTINCT, [self.step], count))
