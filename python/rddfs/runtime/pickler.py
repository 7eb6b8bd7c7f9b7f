"""cloudpickle, taught a few objects that it copies wrongly or not at all."""

import functools
import io
import pickle
import random
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

Reduction = tuple[Any, ...]

_CACHED_FUNCTION: type = type(functools.cache(len))
SHARED_GENERATOR = random.random.__self__  # type: ignore[attr-defined]
_DATACLASS_MARKERS = ("MISSING", "KW_ONLY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
_TRACKING_ID = re.compile("[0-9a-f]{32}")


def _shared_generator() -> object:
    return SHARED_GENERATOR


def _reduce_cached(function: Any) -> Reduction:
    return _cached, (function.__wrapped__, function.cache_parameters())


def _cached(function: Callable[..., object], options: dict[str, Any]) -> object:
    return functools.lru_cache(**options)(function)


def _mend(argument: object) -> object:
    """Takes an argument of the call by which cloudpickle would make a class again."""
    if isinstance(argument, str) and _TRACKING_ID.fullmatch(argument):
        return None  # It is random, so equal classes would differ. classes.py does its job.
    if isinstance(argument, tuple) and any(base is NamedTuple for base in argument):
        return tuple(tuple if base is NamedTuple else base for base in argument)
    return argument


class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Pickles one object. A subclass decides what becomes of classes that cannot be imported."""

    def __init__(self) -> None:
        self._output = io.BytesIO()
        super().__init__(self._output, protocol=pickle.HIGHEST_PROTOCOL)

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._output.getvalue()

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        return by_value

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type):
            return self._reduce_any_class(value)
        if value is SHARED_GENERATOR:
            # A copy would make `from random import random` draw the same numbers in every task.
            return _shared_generator, ()
        if type(value) is _CACHED_FUNCTION and not _is_importable(value):
            return _reduce_cached(value)
        if type(value) is functools.cached_property:  # which holds a lock before Python 3.12
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if type(value).__module__ == "dataclasses":
            # These are compared by identity.
            dataclasses = sys.modules["dataclasses"]
            for name in _DATACLASS_MARKERS:
                if value is getattr(dataclasses, name):
                    return getattr, (dataclasses, name)
        return super().reducer_override(value)

    def _reduce_any_class(self, cls: type) -> Any:
        reduction = super().reducer_override(cls)
        if reduction is NotImplemented or len(reduction) == 2:
            return reduction
        make, arguments, *rest = reduction
        return self.reduce_class(cls, (make, tuple(map(_mend, arguments)), *rest))


def _is_importable(function: Any) -> bool:
    module = function.__module__
    return module != "__main__" and module in sys.modules and "<" not in function.__qualname__
