"""A value that each worker fetches once, however many tasks use it."""

import functools
import pickle
from types import ModuleType
from typing import Any, Generic, TypeVar

from rddfs.capture import closures, modules
from rddfs.graph import plan

T = TypeVar("T")

_values: dict[bytes, Any] = {}


class Broadcast(Generic[T]):
    """Holds a copy: later changes to the original are not seen, in the driver either."""

    __rddfs_constant__ = ("value",)

    def __init__(self, digest: bytes, needs: tuple[ModuleType, ...]) -> None:
        self._digest = digest
        self._needs = needs  # so that a function's fingerprint reaches them
        self._destroyed = False

    @classmethod
    def of(cls, value: T) -> "Broadcast[T]":
        data = closures.dump_record(value)
        return cls(plan.attach(data), modules.mentioned_in([data]))

    @functools.cached_property
    def value(self) -> T:
        if self._destroyed:
            raise RuntimeError("this broadcast has been destroyed")
        if self._digest not in _values:
            _values[self._digest] = closures.load_record(closures.fetch(self._digest))
        value: T = _values[self._digest]
        return value

    def unpersist(self, blocking: bool = False) -> None:
        """Frees the driver's copy, until it is next needed."""
        _values.pop(self._digest, None)
        vars(self).pop("value", None)

    def destroy(self, blocking: bool = False) -> None:
        self.unpersist()
        self._destroyed = True

    def __reduce__(self) -> tuple[Any, ...]:
        if self._destroyed:
            raise pickle.PicklingError("it uses a broadcast that has been destroyed")
        return Broadcast, (self._digest, self._needs)
