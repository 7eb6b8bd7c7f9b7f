"""Operators on two or more RDDs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pyspark.operations.base import Base, K, T, U, V
from pyspark.operations.keyed import Keyed
from pyspark.operations.narrow import first_item
from pyspark.partitioner import Partitioner, portable_hash
from pyspark.resultiterable import ResultIterable
from rddfs.base.protocol import Shuffle
from rddfs.graph import steps
from rddfs.graph.plan import Step

if TYPE_CHECKING:
    from pyspark.rdd import RDD

_LEFT, _RIGHT, _BOTH = 1, 2, 3
_ENDED = object()


def _steps_of(rdds: Sequence[Base[Any]]) -> list[Step]:
    for rdd in rdds:
        if not isinstance(rdd, Base):
            raise TypeError(f"expected an RDD, not {type(rdd).__name__}; see sc.parallelize()")
    return [rdd.step for rdd in rdds]


def _shared_partitioner(rdds: Sequence[Base[Any]]) -> Partitioner | None:
    first = rdds[0].partitioner
    return first if first and all(rdd.partitioner == first for rdd in rdds) else None


def union_of(rdds: Sequence[Base[Any]]) -> RDD[Any]:
    """Like Spark, merges partitions one to one if all are partitioned alike."""
    parents = _steps_of(rdds)
    shared = _shared_partitioner(rdds)
    if shared is None or len(rdds) == 1:
        return rdds[0]._derive("union", steps.union(parents), shared)
    step = steps.side_by_side(parents, lambda index, *sides: itertools.chain(*sides))
    exact = all(rdd.partitioner and rdd.partitioner.exact for rdd in rdds)
    return rdds[0]._derive("union", step, Partitioner(step, shared.partitionFunc, exact))


def _all_pairs(index: int, left: Iterator[Any], right: Iterator[Any]) -> Iterator[Any]:
    held = list(right)
    return ((first, second) for first in left for second in held)


def _zip_evenly(index: int, left: Iterator[Any], right: Iterator[Any]) -> Iterator[Any]:
    for pair in itertools.zip_longest(left, right, fillvalue=_ENDED):
        if pair[0] is _ENDED or pair[1] is _ENDED:
            raise ValueError(f"zip needs partitions of equal length, and those numbered {index} "
                             "differ; join on zipWithIndex() instead")
        yield pair


def _without_keys(pairs: Step, keys: Step, count: steps.Count) -> Step:
    """`keys` holds (key, True). Each is kept once, lest the join multiply repeats."""
    unwanted = steps.reduce_by_key(keys, lambda first, second: first, count)
    joined = steps.shuffle(Shuffle.LEFT_JOIN, [pairs, unwanted], count)
    return steps.filter(joined, lambda pair: pair[1][1] is None)


class Joining(Keyed[T]):
    def _joint_count(self, others: Sequence[Base[Any]], asked: int | None) -> steps.Count:
        rdds = [self, *others]
        parents = _steps_of(rdds)
        return self._shuffle_count(
            asked, lambda: steps.total(parents[:1] if _shared_partitioner(rdds) else parents)())

    def _join(self, name: str, kind: Shuffle, others: Sequence[Base[Any]],
              partitions: int | None) -> RDD[Any]:
        count = self._joint_count(others, partitions)
        step = steps.shuffle(kind, _steps_of([self, *others]), count)
        return self._derive(name, step, Partitioner(step, portable_hash, exact=False))

    def union(self, other: RDD[U]) -> RDD[T | U]:
        return union_of([self, other])

    def __add__(self, other: RDD[U]) -> RDD[T | U]:
        return union_of([self, other])

    def cartesian(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        left, right = _steps_of([self, other])
        return self._derive("cartesian", steps.product(left, right, _all_pairs))

    def zip(self, other: RDD[U]) -> RDD[tuple[T, U]]:
        left, right = _steps_of([self, other])
        if left.partitions != right.partitions:
            raise ValueError("zip needs RDDs with the same number of partitions, "
                             f"not {left.partitions} and {right.partitions}")
        return self._derive("zip", steps.side_by_side([left, right], _zip_evenly))

    def join(self: Joining[tuple[K, V]], other: RDD[tuple[K, U]],
             numPartitions: int | None = None) -> RDD[tuple[K, tuple[V, U]]]:
        return self._join("join", Shuffle.JOIN, [other], numPartitions)

    def leftOuterJoin(self: Joining[tuple[K, V]], other: RDD[tuple[K, U]],
                      numPartitions: int | None = None) -> RDD[tuple[K, tuple[V, U | None]]]:
        return self._join("leftOuterJoin", Shuffle.LEFT_JOIN, [other], numPartitions)

    def rightOuterJoin(self: Joining[tuple[K, V]], other: RDD[tuple[K, U]],
                       numPartitions: int | None = None) -> RDD[tuple[K, tuple[V | None, U]]]:
        return self._join("rightOuterJoin", Shuffle.RIGHT_JOIN, [other], numPartitions)

    def fullOuterJoin(self: Joining[tuple[K, V]], other: RDD[tuple[K, U]],
                      numPartitions: int | None = None) -> RDD[tuple[K, tuple[V | None, U | None]]]:
        return self._join("fullOuterJoin", Shuffle.FULL_JOIN, [other], numPartitions)

    def cogroup(self: Joining[tuple[K, V]], other: RDD[tuple[K, U]],
                numPartitions: int | None = None,
                ) -> RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]:
        return self._join("cogroup", Shuffle.GROUP, [other], numPartitions)

    def groupWith(self: Joining[tuple[K, V]], other: RDD[tuple[K, Any]],
                  *others: RDD[tuple[K, Any]]) -> RDD[tuple[K, tuple[ResultIterable[Any], ...]]]:
        return self._join("groupWith", Shuffle.GROUP, [other, *others], None)

    def subtractByKey(self: Joining[tuple[K, V]], other: RDD[tuple[K, Any]],
                      numPartitions: int | None = None) -> RDD[tuple[K, V]]:
        count = self._joint_count([other], numPartitions)
        kept = _without_keys(self.step, steps.map(other.step, lambda pair: (pair[0], True)), count)
        step = steps.map_values(kept, first_item)
        return self._derive("subtractByKey", step, Partitioner(step, portable_hash, exact=False))

    def subtract(self, other: RDD[Any], numPartitions: int | None = None) -> RDD[T]:
        parents = _steps_of([self, other])
        left, right = (steps.map(side, lambda record: (record, True)) for side in parents)
        kept = _without_keys(left, right, self._shuffle_count(numPartitions, steps.total(parents)))
        return self._derive("subtract", steps.map(kept, first_item))

    def intersection(self, other: RDD[Any]) -> RDD[T]:
        left, right = _steps_of([self, other])
        marked = steps.union([steps.map(left, lambda record: (record, _LEFT)),
                              steps.map(right, lambda record: (record, _RIGHT))])
        sides = steps.reduce_by_key(marked, lambda first, second: first | second,
                                    self._shuffle_count(None, steps.total([marked])))
        common = steps.filter(sides, lambda pair: pair[1] == _BOTH)
        return self._derive("intersection", steps.map(common, first_item))
