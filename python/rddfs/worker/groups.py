"""The values of one key, as groupByKey and cogroup give them."""

import gc
import sys
from collections.abc import Iterator
from typing import Any, Iterable, Protocol, TypeVar

from rddfs import _engine

T = TypeVar("T", covariant=True)

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
_LEAST_ROOM = 64
_UNHELD = (lambda entry: sys.getrefcount(entry[0]))(([], b""))


class Values(Protocol[T]):
    def __iter__(self) -> Iterator[T]: ...

    def __len__(self) -> int: ...


class LargeGroup:
    """A group that does not fit in memory, in a task that may change its values.

    Each pass reads the values anew, except those that are still held, whole or in part. A change to
    any other is lost, so no pass may follow it.
    """

    def __init__(self, stored: Values[Any]) -> None:
        self._stored = stored
        self._held: dict[int, tuple[Any, bytes]] = {}  # by place, each with what it was at first
        self._room = _LEAST_ROOM
        self._has_lost_a_change = False

    def __len__(self) -> int:
        return len(self._stored)

    def _let_go(self) -> None:
        for place, entry in list(self._held.items()):
            if sys.getrefcount(entry[0]) <= _UNHELD and not _has_held_part(entry[0]):
                self._has_lost_a_change |= _snapshot(entry[0]) != entry[1]
                del self._held[place]
        self._room = max(2 * len(self._held), _LEAST_ROOM)

    def __iter__(self) -> Iterator[Any]:
        if self._has_lost_a_change:
            raise MemoryError(
                f"a function changed the values of a group of {len(self)}, which is too large to "
                "keep in memory, and then read it again; call list() on it first, or raise "
                "--task-memory")
        return self._read()

    def _read(self) -> Iterator[Any]:
        for place, value in enumerate(self._stored):
            if type(value) not in _SCALARS and place not in self._held:
                if len(self._held) >= self._room:
                    self._let_go()
                self._held[place] = value, _snapshot(value)
            yield self._held[place][0] if place in self._held else value


def _has_held_part(value: object) -> bool:
    """Whether something else refers to a part of it that can change."""
    for entry in [(part,) for part in gc.get_referents(value) if type(part) not in _SCALARS]:
        kind: Any = type(entry[0])
        can_change = kind.__hash__ in (None, object.__hash__) and not callable(entry[0])
        if can_change and sys.getrefcount(entry[0]) > _UNHELD + 1:
            return True
        if (can_change or isinstance(entry[0], tuple)) and _has_held_part(entry[0]):
            return True
    return False


def _snapshot(value: object) -> bytes:
    """Unlike a pickle, it does not depend on how many references there are to its parts."""
    try:
        return _engine.encode([value])
    except Exception:  # It has been given something that cannot be stored.
        return b""


class ResultIterable(Iterable[T]):
    """Has a length, and can be iterated any number of times. Each pass gives the same objects."""

    __module__ = "pyspark.resultiterable"  # where users, and pickles that go to Spark, find it

    def __init__(self, data: Values[T]) -> None:
        self._values = data  # extension/group_object.c reads this

    @property
    def data(self) -> list[T]:
        """Brings all of the values into memory."""
        if not isinstance(self._values, list):
            self._values = list(self._values)
        return self._values

    def __iter__(self) -> Iterator[T]:
        stored: Any = self._values
        if type(stored).__name__ == "Group":  # the engine's, which has not been read yet
            if stored.fits():
                self._values = list(stored)
            elif stored.may_change():
                self._values = LargeGroup(stored)
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (list(self._values),)

    def __repr__(self) -> str:
        # An address here would make the same script give different bytes on each run.
        return f"ResultIterable({list(self._values)!r})"
