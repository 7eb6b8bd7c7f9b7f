"""A sort for a cluster, where no task sees all the data: sample, deal by range, then sort."""

import bisect
import itertools
import operator
from collections.abc import Iterator
from typing import Any

from rddfs.base.protocol import Step as Kind
from rddfs.base.protocol import Storage
from rddfs.graph import steps
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function

_LEAST_SAMPLES = 64


def _sample(records: Iterator[Any], key: steps.Unary) -> list[tuple[Any, int]]:
    """Evenly spaced keys, each with the number of records that it stands for."""
    kept, stride = [], 1
    for number, record in enumerate(records):
        if number % stride == 0:
            kept.append(key(record))
            if len(kept) == 2 * _LEAST_SAMPLES:
                kept, stride = kept[::2], 2 * stride
    return [(each, stride) for each in kept]


def _bounds(samples: Iterator[tuple[Any, int]], partitions: int) -> list[Any]:
    """The key at which each range but the first starts."""
    ordered = sorted(samples, key=operator.itemgetter(0))
    totals = list(itertools.accumulate(weight for _, weight in ordered))
    return [ordered[bisect.bisect_right(totals, totals[-1] * number // partitions)][0]
            for number in range(1, partitions if ordered else 0)]


def _assign(records: Iterator[Any], bounds: list[Any], key: steps.Unary,
            ascending: bool) -> Iterator[tuple[int, Any]]:
    for record in records:
        number = bisect.bisect_right(bounds, key(record))
        yield number if ascending else len(bounds) - number, record


def sort(parent: Step, key: steps.Unary, ascending: bool, partitions: steps.Count) -> Step:
    """The same records in the same order as steps.sort, though partitions may end elsewhere."""
    def choosing() -> list[Function]:
        count = partitions()
        return [Function(lambda index, samples: _bounds(samples, count), None)]

    samples = steps.spread(steps.whole(parent, lambda records: _sample(records, key)), 1)
    bounds = Step(Kind.PARTITIONS, [samples], choosing)
    bounds.persist(Storage.MEMORY_AND_DISK)
    assigned = steps.product(
        parent, bounds, lambda index, records, keys: _assign(records, list(keys), key, ascending))
    placed = steps.place(assigned, int, partitions)
    return steps.sort(steps.map(placed, lambda pair: pair[1]), key, ascending, None)
