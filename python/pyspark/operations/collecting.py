"""Actions that bring records, or a fold of them, to the driver."""

from __future__ import annotations

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from pyspark.operations import zeros
from pyspark.operations.base import Base, K, T, U, V, positive
from rddfs.graph import actions, sorting, steps
from rddfs.graph.plan import Step

_SPARE_RANKS = 16


def _merge_by_key(pairs: Step, merge: steps.Binary) -> dict[Any, Any]:
    """Keys come in the order in which they are first seen."""
    merged: dict[Any, Any] = {}
    for key, value in actions.partials(steps.reduce_by_key(pairs, merge, None)):
        merged[key] = merge(merged[key], value) if key in merged else value
    return merged


def count_keys(ones: Step) -> dict[Any, int]:
    return collections.defaultdict(int, _merge_by_key(ones, operator.add))


def _reduce(step: Step, merge: steps.Binary) -> Any:
    partials = actions.partials(steps.fold(step, merge))
    if not partials:
        raise ValueError("cannot reduce an empty RDD")
    return functools.reduce(merge, partials)


def _larger_by(key: steps.Unary) -> steps.Binary:
    return lambda best, new: new if key(new) > key(best) else best


def _smaller_by(key: steps.Unary) -> steps.Binary:
    return lambda best, new: new if key(new) < key(best) else best


def _first_ranked(pairs: Iterable[tuple[Any, Any]], count: int, descending: bool) -> list[Any]:
    """The records of sorted(pairs)[:count], by rank alone, in memory for about twice that many."""
    kept: list[tuple[Any, Any]] = []
    is_full = False
    bound: Any = None
    for rank, record in pairs:
        if is_full and not (bound < rank if descending else rank < bound):
            continue
        kept.append((rank, record))
        if len(kept) > 2 * count + _SPARE_RANKS:
            kept = sorted(kept, key=operator.itemgetter(0), reverse=descending)[:count]
            is_full, bound = True, kept[-1][0]
    kept.sort(key=operator.itemgetter(0), reverse=descending)
    return [record for _, record in kept[:count]]


def _run_for_effect(step: Step) -> None:
    actions.collect(steps.volatile(steps.count(steps.volatile(step))))


def _call_on_partition(function: Callable[[Iterator[Any]], Any],
                       records: Iterator[Any]) -> Iterable[Any]:
    """A generator does its work only as it is read."""
    result = function(records)
    return result if isinstance(result, Iterator) else ()


class Collecting(Base[T]):
    def collect(self) -> list[T]:
        return actions.collect(self.step)

    def collectWithJobGroup(self, groupId: str, description: str,
                            interruptOnCancel: bool = False) -> list[T]:
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def collectAsMap(self: Collecting[tuple[K, V]]) -> dict[K, V]:
        return dict(self.collect())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T]:
        """Holds one partition at a time, or two when prefetching."""
        self.step.define()
        partitions = range(self.step.partitions)
        width = 2 if prefetchPartitions else 1
        return itertools.chain.from_iterable(
            actions.collect(self.step, partitions[first:first + width])
            for first in partitions[::width])

    def take(self, num: int) -> list[T]:
        wanted = operator.index(num)
        return actions.take(sorting.shortened(self.step, wanted), wanted)

    def first(self) -> T:
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not actions.take(steps.map(self.step, lambda record: None), 1)

    def _extremes(self, num: int, key: steps.Unary | None, descending: bool) -> list[T]:
        if num <= 0:
            return []
        rank = key or (lambda record: record)
        best = steps.whole(steps.contenders(self.step, rank, num, descending),
                           lambda pairs: _first_ranked(pairs, num, descending))
        pairs = ((rank(record), record) for record in actions.collect(best))
        return _first_ranked(pairs, num, descending)

    def top(self, num: int, key: Callable[[T], Any] | None = None) -> list[T]:
        return self._extremes(num, key, True)

    def takeOrdered(self, num: int, key: Callable[[T], Any] | None = None) -> list[T]:
        if num < 0:
            raise ValueError(f"takeOrdered cannot take {num} records")
        return self._extremes(num, key, False)

    def lookup(self: Collecting[tuple[K, V]], key: K) -> list[V]:
        matching = steps.filter(self.step, lambda pair: pair[0] == key)
        return actions.collect(steps.map(matching, lambda pair: pair[1]))

    def count(self) -> int:
        return sum(actions.partials(steps.count(self.step)))

    def sum(self) -> Any:
        return functools.reduce(operator.add, actions.partials(steps.add_up(self.step)), 0)

    def reduce(self: Collecting[U], f: Callable[[U, U], U]) -> U:
        return cast(U, _reduce(self.step, f))

    def treeReduce(self: Collecting[U], f: Callable[[U, U], U], depth: int = 2) -> U:
        """One machine needs no tree."""
        positive(depth, "depth")
        return self.reduce(f)

    def _partials(self, zero: U, add: Callable[[U, Any], U]) -> list[U]:
        return actions.partials(steps.fold(self.step, add, zeros.factory(zero)))

    def fold(self: Collecting[U], zeroValue: U, op: Callable[[U, U], U]) -> U:
        return self.aggregate(zeroValue, op, op)

    def aggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U]) -> U:
        return functools.reduce(combOp, self._partials(zeroValue, seqOp), zeroValue)

    def treeAggregate(self, zeroValue: U, seqOp: Callable[[U, T], U], combOp: Callable[[U, U], U],
                      depth: int = 2) -> U:
        positive(depth, "depth")
        return functools.reduce(combOp, self._partials(zeroValue, seqOp) or [zeroValue])

    def _extreme(self, key: steps.Unary, choose: steps.Binary, descending: bool) -> T:
        pairs = steps.contenders(self.step, key, 1, descending)
        return cast(T, _reduce(steps.map(pairs, lambda pair: pair[1]), choose))

    def max(self, key: Callable[[T], Any] | None = None) -> T:
        if key is None:
            return cast(T, _reduce(self.step, max))
        return self._extreme(key, _larger_by(key), True)

    def min(self, key: Callable[[T], Any] | None = None) -> T:
        if key is None:
            return cast(T, _reduce(self.step, min))
        return self._extreme(key, _smaller_by(key), False)

    def countByValue(self) -> dict[T, int]:
        return count_keys(steps.map(self.step, lambda record: (record, 1)))

    def countByKey(self: Collecting[tuple[K, V]]) -> dict[K, int]:
        return count_keys(steps.map(self.step, lambda pair: (pair[0], 1)))

    def reduceByKeyLocally(self: Collecting[tuple[K, V]], func: Callable[[V, V], V]) -> dict[K, V]:
        return _merge_by_key(self.step, func)

    def foreach(self, f: Callable[[T], object]) -> None:
        _run_for_effect(steps.map(self.step, f))

    def foreachPartition(self, f: Callable[[Iterator[T]], object]) -> None:
        _run_for_effect(steps.whole(self.step, lambda records: _call_on_partition(f, records)))
