"""Operators that work within each partition."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pyspark.operations.base import Base, K, T, U, V
from rddfs.graph import steps
from rddfs.graph.plan import Step

if TYPE_CHECKING:
    from pyspark.rdd import RDD


def first_item(pair: Any) -> Any:
    return pair[0]


def _pipe(records: Iterator[Any], words: list[str], variables: dict[str, str],
          check: bool) -> Iterator[str]:
    from rddfs.shell import pipes  # It brings subprocess, which most scripts never need.

    return pipes.run(records, words, variables, check)


class Narrow(Base[T]):
    def _narrow(self, name: str, step: Step, keeps_keys: bool) -> RDD[Any]:
        return self._derive(name, step, self.partitioner if keeps_keys else None)

    def map(self, f: Callable[[T], U], preservesPartitioning: bool = False) -> RDD[U]:
        return self._narrow("map", steps.map(self.step, f), preservesPartitioning)

    def flatMap(self, f: Callable[[T], Iterable[U]], preservesPartitioning: bool = False) -> RDD[U]:
        return self._narrow("flatMap", steps.flat_map(self.step, f), preservesPartitioning)

    def filter(self, f: Callable[[T], object]) -> RDD[T]:
        return self._narrow("filter", steps.filter(self.step, f), True)

    def mapPartitions(self, f: Callable[[Iterator[T]], Iterable[U]],
                      preservesPartitioning: bool = False) -> RDD[U]:
        step = steps.whole_or_each(self.step, f)
        return self._narrow("mapPartitions", step, preservesPartitioning)

    def mapPartitionsWithIndex(self, f: Callable[[int, Iterator[T]], Iterable[U]],
                               preservesPartitioning: bool = False) -> RDD[U]:
        step = steps.indexed(self.step, f)
        return self._narrow("mapPartitionsWithIndex", step, preservesPartitioning)

    def mapPartitionsWithSplit(self, f: Callable[[int, Iterator[T]], Iterable[U]],
                               preservesPartitioning: bool = False) -> RDD[U]:
        step = steps.indexed(self.step, f)
        return self._narrow("mapPartitionsWithSplit", step, preservesPartitioning)

    def glom(self) -> RDD[list[T]]:
        return self._derive("glom", steps.whole(self.step, lambda records: [list(records)]))

    def keyBy(self, f: Callable[[T], K]) -> RDD[tuple[K, T]]:
        return self._derive("keyBy", steps.map(self.step, lambda record: (f(record), record)))

    def keys(self: Narrow[tuple[K, V]]) -> RDD[K]:
        return self._derive("keys", steps.map(self.step, first_item))

    def values(self: Narrow[tuple[K, V]]) -> RDD[V]:
        return self._derive("values", steps.map(self.step, lambda pair: pair[1]))

    def mapValues(self: Narrow[tuple[K, V]], f: Callable[[V], U]) -> RDD[tuple[K, U]]:
        return self._narrow("mapValues", steps.map_values(self.step, f), True)

    def flatMapValues(self: Narrow[tuple[K, V]], f: Callable[[V], Iterable[U]]) -> RDD[tuple[K, U]]:
        return self._narrow("flatMapValues", steps.flat_map_values(self.step, f), True)

    def pipe(self, command: str, env: dict[str, str] | None = None,
             checkCode: bool = False) -> RDD[str]:
        """Runs the command, split into words but with no shell, once for each partition."""
        words, variables = shlex.split(command), dict(env or {})
        if not words:
            raise ValueError("pipe needs a command")
        step = steps.whole(self.step, lambda records: _pipe(records, words, variables, checkCode))
        return self._derive("pipe", step)
