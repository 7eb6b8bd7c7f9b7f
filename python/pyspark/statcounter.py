"""Count, mean, variance and extremes in one pass, by Welford's and Chan's updates.

For ints and floats, engine/exec/moments.c does the same as the two add_to_ functions.
"""

import copy
import math
from collections.abc import Iterable
from typing import Any, Self

# Count, mean, and the sum of squared distances from the mean. Values may be numpy arrays too.
Moments = tuple[int, Any, Any]
Summary = tuple[int, Any, Any, Any, Any]  # with the largest value and the smallest

NO_MOMENTS = (0, 0.0, 0.0)
NO_SUMMARY = (*NO_MOMENTS, -math.inf, math.inf)


def add_to_moments(moments: Moments, value: Any) -> Moments:
    count = moments[0] + 1
    distance = value - moments[1]
    mean = moments[1] + distance / count
    return count, mean, moments[2] + distance * (value - mean)


def merge_moments(left: Moments, right: Moments) -> Moments:
    if not left[0] or not right[0]:
        return left if left[0] else right
    count = left[0] + right[0]
    distance = right[1] - left[1]
    mean = (left[1] * left[0] + right[1] * right[0]) / count
    return count, mean, left[2] + (right[2] + distance * distance * left[0] * right[0] / count)


def _larger(known: Any, value: Any) -> Any:
    """As numpy.maximum: a NaN wins, and arrays are compared item by item."""
    try:
        return value * 1.0 if value > known or value != value else known
    except ValueError:
        return value.clip(min=known)


def _smaller(known: Any, value: Any) -> Any:
    try:
        return value * 1.0 if value < known or value != value else known
    except ValueError:
        return value.clip(max=known)


def add_to_summary(summary: Summary, value: Any) -> Summary:
    count, mean, squares = add_to_moments(summary[:3], value)
    return count, mean, squares, _larger(summary[3], value), _smaller(summary[4], value)


def _root(value: Any) -> Any:
    return math.sqrt(value) if isinstance(value, float) else value ** 0.5


class StatCounter:
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self._set(NO_SUMMARY)
        for value in () if values is None else values:
            self.merge(value)

    @classmethod
    def _of(cls, summary: Summary) -> Self:
        return cls()._set(summary)

    def _set(self, summary: Summary) -> Self:
        self.moments, self.maxValue, self.minValue = summary[:3], summary[3], summary[4]
        return self

    def merge(self, value: Any) -> Self:
        return self._set(add_to_summary((*self.moments, self.maxValue, self.minValue), value))

    def mergeStats(self, other: "StatCounter") -> Self:
        if other.count():
            self.moments = merge_moments(self.moments, other.moments)
            self.maxValue = _larger(self.maxValue, other.maxValue)
            self.minValue = _smaller(self.minValue, other.minValue)
        return self

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.moments[0]

    def mean(self) -> Any:
        return self.moments[1]

    def sum(self) -> Any:
        return self.count() * self.mean()

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.moments[2] / self.count() if self.count() else math.nan

    def sampleVariance(self) -> Any:
        return self.moments[2] / (self.count() - 1) if self.count() > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        # PySpark gives the sample's figures when `sample` is false, and programs get the same here.
        variance = self.variance() if sample else self.sampleVariance()
        return {"count": self.count(), "mean": self.mean(), "sum": self.sum(), "min": self.min(),
                "max": self.max(), "stdev": _root(variance), "variance": variance}

    def __repr__(self) -> str:
        return (f"(count: {self.count()}, mean: {self.mean()}, stdev: {self.stdev()}, "
                f"max: {self.max()}, min: {self.min()})")
