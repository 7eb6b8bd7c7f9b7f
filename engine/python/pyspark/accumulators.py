"""Variables that tasks add to and the driver reads."""

import copy
import threading
from typing import Any, Generic, TypeVar

from rddfs import actions, closures, tasks

T = TypeVar("T")

_lock = threading.RLock()


class AccumulatorParam(Generic[T]):
    """Says how values of some type add up."""

    def zero(self, value: T) -> T:
        raise NotImplementedError(f"{type(self).__name__} must define zero(value)")

    def addInPlace(self, value1: T, value2: T) -> T:
        raise NotImplementedError(f"{type(self).__name__} must define addInPlace(value1, value2)")


class AddingAccumulatorParam(AccumulatorParam[Any]):
    def __init__(self, zero_value: Any) -> None:
        self.zero_value = zero_value

    def zero(self, value: Any) -> Any:
        return self.zero_value

    def addInPlace(self, value1: Any, value2: Any) -> Any:
        value1 += value2
        return value1


def default_param(value: object) -> AccumulatorParam[Any]:
    for kind in (int, float, complex):
        if isinstance(value, kind):
            return AddingAccumulatorParam(kind())
    raise TypeError(f"an accumulator of {type(value).__name__} needs an AccumulatorParam")


class Accumulator(Generic[T]):
    """Counts each partition of each step once, whether it was computed, retried or cached.

    A pass that take() cut short added fewer terms than a whole one, which then replaces it.
    """

    def __init__(self, value: T, accum_param: AccumulatorParam[T]) -> None:
        self.accum_param = accum_param
        self._terms: dict[tuple[int, int], int] = {}  # by step and partition
        self._updates: dict[tuple[int, int], list[tasks.Update]] = {}  # since the value was set
        self._own = copy.deepcopy(value)  # what the driver has set and added
        self._total = value
        with _lock:
            self.aid = len(actions.accumulators)
            actions.accumulators.append(self._count)

    @property
    def value(self) -> T:
        return self._total

    @value.setter
    def value(self, value: T) -> None:
        with _lock:
            self._own = copy.deepcopy(value)
            self._total = value
            self._updates.clear()

    def add(self, term: Any) -> None:
        with _lock:
            self._own = self.accum_param.addInPlace(self._own, copy.deepcopy(term))
            self._total = self.accum_param.addInPlace(self._total, term)

    def __iadd__(self, term: Any) -> "Accumulator[T]":
        self.add(term)
        return self

    def _count(self, origin: tuple[int, int], updates: list[tasks.Update]) -> None:
        terms = sum(update.terms for update in updates)
        with _lock:
            if terms <= self._terms.get(origin, 0):
                return
            replaces = origin in self._updates
            self._terms[origin] = terms
            self._updates[origin] = updates
            if replaces:
                self._total = copy.deepcopy(self._own)
                updates = [update for each in self._updates.values() for update in each]
            for update in updates:
                term = closures.load_record(update.total)
                self._total = self.accum_param.addInPlace(self._total, term)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tally, (self.aid, self.accum_param, self.accum_param.zero(self._total))

    def __str__(self) -> str:
        return str(self._total)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._total}>"


class _Tally:
    """An accumulator as a task has it."""

    def __init__(self, aid: int, accum_param: AccumulatorParam[Any], zero: Any) -> None:
        self.aid = aid
        self.accum_param = accum_param
        self._total = copy.deepcopy(zero)
        self._terms = 0
        self._reported = tasks.enlist(self)

    @property
    def value(self) -> Any:
        raise RuntimeError("a task can add to an accumulator, but only the driver can read it")

    def add(self, term: Any) -> None:
        if not self._reported:
            raise RuntimeError("an accumulator must reach a task through the task's function, "
                               "not through a record or a broadcast")
        self._total = self.accum_param.addInPlace(self._total, term)
        self._terms += 1

    def __iadd__(self, term: Any) -> "_Tally":
        self.add(term)
        return self

    def take_update(self) -> tuple[int, int, Any]:
        return self.aid, self._terms, self._total

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tally, (self.aid, self.accum_param, self.accum_param.zero(self._total))
