"""Count, mean, variance and extremes in one pass, by Welford's and Chan's updates."""

import copy
import math
from collections.abc import Iterable
from typing import Any, Self

# Count, mean, and the sum of squared distances from the mean. Values may be numpy arrays too.
Moments = tuple[int, Any, Any]

NO_MOMENTS = (0, 0.0, 0.0)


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


def larger(known: Any, value: Any) -> Any:
    """As numpy.maximum: a NaN wins, and arrays are compared item by item."""
    if isinstance(value, (int, float)):
        return float(value) if value > known or value != value else known
    return value.clip(min=known) if hasattr(value, "clip") else max(known, value)


def smaller(known: Any, value: Any) -> Any:
    if isinstance(value, (int, float)):
        return float(value) if value < known or value != value else known
    return value.clip(max=known) if hasattr(value, "clip") else min(known, value)


def _root(value: Any) -> Any:
    return math.sqrt(value) if isinstance(value, float) else value ** 0.5


class StatCounter:
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.moments: Moments = NO_MOMENTS
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: Any) -> Self:
        self.moments = add_to_moments(self.moments, value)
        self.maxValue = larger(self.maxValue, value)
        self.minValue = smaller(self.minValue, value)
        return self

    def mergeStats(self, other: "StatCounter") -> Self:
        if other.count():
            self.moments = merge_moments(self.moments, other.moments)
            self.maxValue = larger(self.maxValue, other.maxValue)
            self.minValue = smaller(self.minValue, other.minValue)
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
