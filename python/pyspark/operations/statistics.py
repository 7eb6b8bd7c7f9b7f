"""Actions that describe numbers. Those that Spark approximates are exact here."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Sequence
from typing import Any

from pyspark.operations import zeros
from pyspark.operations.base import T, positive
from pyspark.operations.collecting import Collecting, count_keys
from pyspark.statcounter import (NO_MOMENTS, NO_SUMMARY, StatCounter, add_to_moments,
                                 add_to_summary, merge_moments)
from rddfs.base.protocol import Shuffle
from rddfs.graph import actions, steps

_LEAST_RELATIVE_SD = 0.000017


class BoundedFloat(float):
    """An estimate and its bounds, which here are the exact answer."""

    def __init__(self, value: float) -> None:
        self.confidence = 1.0
        self.low = self.high = float(value)


def _is_comparable(value: Any) -> bool:
    return value is not None and value == value


def _check_edges(edges: Sequence[Any]) -> None:
    if len(edges) < 2 or not all(map(_is_comparable, edges)):
        raise ValueError("a histogram needs two or more bucket edges, none of them None or NaN")
    if any(left >= right for left, right in zip(edges, edges[1:])):
        raise ValueError("a histogram's bucket edges must rise")


def _even_edges(low: Any, high: Any, buckets: int) -> list[Any]:
    if low == high or buckets == 1:
        return [low, high]
    width = (high - low) / buckets
    if math.isinf(width):
        raise ValueError("cannot divide an infinite range into buckets")
    if int(width) * buckets == high - low:
        width = int(width)
    return [index * width + low for index in range(buckets)] + [high]


class Statistics(Collecting[T]):
    def stats(self) -> StatCounter:
        summaries = steps.moments(self.step, add_to_summary, zeros.factory(NO_SUMMARY))
        partials = map(StatCounter._of, actions.partials(summaries))
        return functools.reduce(StatCounter.mergeStats, partials, StatCounter())

    def _moments(self) -> StatCounter:
        """stats() without the extremes, which is quicker."""
        counter = StatCounter()
        moments = steps.moments(self.step, add_to_moments, zeros.factory(NO_MOMENTS))
        counter.moments = functools.reduce(merge_moments, actions.partials(moments), NO_MOMENTS)
        return counter

    def mean(self) -> Any:
        return self._moments().mean()

    def variance(self) -> Any:
        return self._moments().variance()

    def stdev(self) -> Any:
        return self._moments().stdev()

    def sampleVariance(self) -> Any:
        return self._moments().sampleVariance()

    def sampleStdev(self) -> Any:
        return self._moments().sampleStdev()

    def _range(self) -> tuple[Any, Any]:
        present = steps.filter(self.step, _is_comparable)
        ranges = actions.partials(steps.fold(
            steps.map(present, lambda value: (value, value)),
            lambda left, right: (min(left[0], right[0]), max(left[1], right[1]))))
        if not ranges:
            raise ValueError("cannot choose buckets for an empty RDD")
        return min(low for low, _ in ranges), max(high for _, high in ranges)

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """A bucket holds its lower edge, and the last its upper too. None and NaN are left out."""
        edges: Sequence[Any]
        if isinstance(buckets, int):
            positive(buckets, "buckets")
            edges = _even_edges(*self._range(), buckets)
        elif isinstance(buckets, (list, tuple)):
            _check_edges(buckets)
            edges = buckets
        else:
            raise TypeError("buckets must be a number, or a list or tuple of edges")

        low, high, inner = edges[0], edges[-1], tuple(edges[1:-1])
        inside = steps.filter(self.step, lambda value: value is not None and low <= value <= high)
        counts = count_keys(steps.map(inside, lambda value: (bisect.bisect_right(inner, value), 1)))
        return edges, [counts[index] for index in range(len(edges) - 1)]

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return BoundedFloat(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return BoundedFloat(self.mean())

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        if relativeSD < _LEAST_RELATIVE_SD:
            raise ValueError(f"relativeSD must be at least {_LEAST_RELATIVE_SD:f}")
        distinct = steps.shuffle(Shuffle.DISTINCT, [self.step], self._shuffle_count(None))
        return sum(actions.collect(steps.count(distinct)))
