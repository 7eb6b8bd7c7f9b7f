"""Random samples. A seed gives the same records on every run, though not Spark's."""

from __future__ import annotations

import bisect
import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyspark.operations.base import K, T, V
from pyspark.operations.narrow import Narrow
from rddfs.graph import actions, steps

if TYPE_CHECKING:
    from pyspark.rdd import RDD

_SEED_BITS = 63


class _Seeds:
    """For samples that are given none. In a mount, each run of a script gets the same."""

    def __init__(self) -> None:
        self._fixed: random.Random | None = None
        self._untouched: object = None

    def fix(self, seed: bytes | None) -> None:
        self._fixed = None if seed is None else random.Random(int.from_bytes(seed))
        self._untouched = random.getstate()

    def draw(self) -> int:
        """A script that calls random.seed() decides them itself, as it does in Spark."""
        if self._fixed and random.getstate() == self._untouched:
            return self._fixed.getrandbits(_SEED_BITS)
        return random.getrandbits(_SEED_BITS)


seeds = _Seeds()


def _seed_or_random(seed: int | None) -> int:
    return seeds.draw() if seed is None else seed


def _generator(seed: int, partition: int) -> random.Random:
    return random.Random(f"{seed} {partition}")


def _check_fraction(fraction: float) -> None:
    if not 0 <= fraction < math.inf:
        raise ValueError(f"a sample's fraction must be 0 or more, not {fraction}")


def _draw(generator: random.Random, records: Iterator[Any],
          fraction_of: Callable[[Any], float]) -> Iterator[Any]:
    return (record for record, draw in zip(records, iter(generator.random, None))
            if draw < fraction_of(record))


def _draw_again(generator: random.Random, records: Iterator[Any],
                fraction_of: Callable[[Any], float]) -> Iterator[Any]:
    draws = map(generator.expovariate, itertools.repeat(1))
    for record in records:
        # As many times as a process of rate 1 has events within the fraction.
        left = fraction_of(record)
        for gap in draws:
            left -= gap
            if left <= 0:
                break
            yield record


def _slice(seed: int, low: float, high: float) -> Callable[[int, Iterator[Any]], Iterator[Any]]:
    def keep(index: int, records: Iterator[Any]) -> Iterator[Any]:
        draws = iter(_generator(seed, index).random, None)
        return (record for record, draw in zip(records, draws) if low <= draw < high)

    return keep


def _pick(records: Iterator[Any], start: int, wanted: list[int]) -> Iterator[tuple[int, Any]]:
    """The records at the `wanted` positions, which rise, given that the first is at `start`."""
    for position in wanted[bisect.bisect_left(wanted, start):]:
        found = list(itertools.islice(records, position - start, position - start + 1))
        if not found:
            return
        yield position, found[0]
        start = position + 1


class Sampling(Narrow[T]):
    def _sample(self, name: str, replace: bool, fraction_of: Callable[[Any], float],
                seed: int) -> RDD[Any]:
        draw = _draw_again if replace else _draw
        step = steps.indexed(self.step, lambda index, records: draw(
            _generator(seed, index), records, fraction_of))
        return self._narrow(name, step, True)

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD[T]:
        _check_fraction(fraction)
        return self._sample("sample", withReplacement, lambda record: fraction,
                            _seed_or_random(seed))

    def sampleByKey(self: Sampling[tuple[K, V]], withReplacement: bool,
                    fractions: Mapping[K, float], seed: int | None = None) -> RDD[tuple[K, V]]:
        for fraction in fractions.values():
            _check_fraction(fraction)
        return self._sample("sampleByKey", withReplacement, lambda pair: fractions[pair[0]],
                            _seed_or_random(seed))

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD[T]]:
        if any(weight < 0 for weight in weights) or not sum(weights) > 0:
            raise ValueError("randomSplit needs weights of 0 or more, and not all 0")
        seed = _seed_or_random(seed)
        totals = list(itertools.accumulate(weights, initial=0))
        edges = [total / totals[-1] for total in totals]
        return [self._narrow("randomSplit", steps.indexed(self.step, _slice(seed, *span)), True)
                for span in itertools.pairwise(edges)]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T]:
        """Counts the records, draws positions, and fetches the records that are there."""
        if num < 0:
            raise ValueError(f"takeSample cannot take {num} records")
        starts = list(itertools.accumulate(actions.collect(steps.count(self.step)), initial=0))
        everything = range(starts[-1])
        if not everything:
            return []

        generator = random.Random(_seed_or_random(seed))
        if withReplacement:
            positions = generator.choices(everything, k=num)
        else:
            positions = generator.sample(everything, min(num, len(everything)))
        wanted = sorted(set(positions))
        found = dict(actions.collect(steps.indexed(
            self.step, lambda index, records: _pick(records, starts[index], wanted))))
        if len(found) < len(wanted):
            raise RuntimeError("the RDD changed between two passes of takeSample; cache() it first")
        return [found[position] for position in positions]
