"""Variables that tasks add to and the driver reads."""

import copy
import threading
from typing import Any, Generic, NoReturn, TypeVar

from rddfs.capture import closures
from rddfs.graph import actions
from rddfs.worker import tasks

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


class DriverSide(Generic[T]):
    """The driver's side, which counts each partition of each step once.

    A pass that take() cut short added fewer terms than a whole one, which then replaces it.
    """

    def __init__(self, value: T, param: AccumulatorParam[T]) -> None:
        self.param = param
        self._terms: dict[tuple[int, int], int] = {}  # by step and partition
        self._updates: dict[tuple[int, int], list[tasks.Update]] = {}  # since the value was set
        self.set(value)
        with _lock:
            self.number = len(actions.accumulators)
            actions.accumulators.append(self._count)

    def get(self) -> T:
        return self.total

    def set(self, value: T) -> None:
        with _lock:
            self.total = value
            self._own = copy.deepcopy(value)  # the total without the updates
            self._updates.clear()

    def add(self, term: Any) -> None:
        with _lock:
            self._own = self.param.addInPlace(self._own, copy.deepcopy(term))
            self.total = self.param.addInPlace(self.total, term)

    def _count(self, origin: tuple[int, int], updates: list[tasks.Update]) -> None:
        terms = sum(update.terms for update in updates)
        with _lock:
            if terms <= self._terms.get(origin, 0):
                return
            replaces = origin in self._updates
            self._terms[origin] = terms
            self._updates[origin] = updates
            if replaces:
                self.total = copy.deepcopy(self._own)
                updates = [update for each in self._updates.values() for update in each]
            for update in updates:
                self.total = self.param.addInPlace(self.total, closures.load_record(update.total))

    def __reduce__(self) -> tuple[Any, ...]:
        return _TaskSide, (self.number, self.param, self.param.zero(self.total))


class _TaskSide(Generic[T]):
    """A task's side, which starts from zero."""

    def __init__(self, number: int, param: AccumulatorParam[T], zero: T) -> None:
        self.number = number
        self.param = param
        self._zero = zero
        self.restart()
        self.is_reported = False
        tasks.enlist(self)

    def restart(self) -> None:
        self.total = copy.deepcopy(self._zero)
        self.terms = 0
        self.is_reported = True
        self.is_lent = False

    def get(self) -> NoReturn:
        raise RuntimeError("a task can add to an accumulator, but only the driver can read it")

    def set(self, value: T) -> NoReturn:
        raise RuntimeError("a task can add to an accumulator, but only the driver can set it")

    def add(self, term: Any) -> None:
        if not self.is_reported:
            raise RuntimeError("an accumulator must reach a task through the task's function, "
                               "not through a record or a broadcast")
        self.total = self.param.addInPlace(self.total, term)
        self.terms += 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _TaskSide, (self.number, self.param, self.param.zero(self.total))


class Accumulator(Generic[T]):
    def __init__(self, side: DriverSide[T] | _TaskSide[T]) -> None:
        self._side = side
        self.aid = side.number

    @property
    def accum_param(self) -> AccumulatorParam[T]:
        return self._side.param

    @property
    def value(self) -> T:
        return self._side.get()

    @value.setter
    def value(self, value: T) -> None:
        self._side.set(value)

    def add(self, term: Any) -> None:
        self._side.add(term)

    def __iadd__(self, term: Any) -> "Accumulator[T]":
        self._side.add(term)
        return self

    def __rddfs_lend__(self) -> tuple[Any, int] | None:
        """Its total and how many terms that has, if the native machine may go on adding them."""
        side: Any = self._side
        if (type(side) is not _TaskSide or side.is_lent or not side.is_reported
                or type(side.param) is not AddingAccumulatorParam
                or type(side.total) not in (int, float) or not -2**63 < side.total < 2**63):
            return None
        side.is_lent = True
        return side.total, side.terms

    def __rddfs_take_back__(self, total: Any, terms: int) -> None:
        vars(self._side).update(total=total, terms=terms, is_lent=False)

    def __str__(self) -> str:
        return str(self._side.total)

    def __repr__(self) -> str:
        return f"Accumulator<id={self.aid}, value={self._side.total}>"
