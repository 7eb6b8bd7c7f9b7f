"""Names an object by the way to it, where a worker has an object of its own in that place.

A worker imports modules afresh and fetches broadcasts itself, so what it finds in them need not be
what the driver sees.
"""

import functools
import re
import sys
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from rddfs import _engine

Reader = Callable[[Any, Any], Any]

_LONGEST_SPELT_OUT = 4096  # a broadcast's repr would multiply what a run holds
_SPELT_OUT = ("builtins", "datetime", "decimal", "re", "operator")  # their reprs say all


class Reference(NamedTuple):
    root: object
    path: tuple[tuple[Reader, object], ...] = ()

    def then(self, reader: Reader, key: object) -> "Reference":
        return Reference(self.root, (*self.path, (reader, key)))

    def follow(self) -> Any:
        return functools.reduce(lambda owner, step: step[0](owner, step[1]), self.path, self.root)


def is_importable(value: Any) -> bool:
    """Whether it is pickled by its name."""
    if isinstance(value, ModuleType):
        return True
    if not isinstance(value, (type, FunctionType)) or value.__module__ == "__main__":
        return False
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value


def global_variable(function: FunctionType, name: str) -> Any:
    built_in = getattr(function, "__builtins__")
    return function.__globals__[name] if name in function.__globals__ else built_in[name]


def free_variable(function: FunctionType, place: int) -> Any:
    return (function.__closure__ or ())[place].cell_contents


def class_member(cls: type, name: str) -> Any:
    """As it is stored, with no descriptor run."""
    return next(vars(base)[name] for base in cls.__mro__ if name in vars(base))


def applied(value: object, function: Callable[[Any], Any]) -> Any:
    return function(value)


def signature(value: Any) -> object:
    """All that lowered code may have assumed of an object. What can change in it is not assumed."""
    kind: Any = type(value)
    if kind in (tuple, frozenset):
        return kind(map(signature, value))
    if kind is FunctionType:
        code = value.__code__
        return code.co_qualname, code.co_firstlineno, code.co_code, code.co_names
    if kind is MethodType:
        return signature(value.__func__), signature(value.__self__)
    if kind is re.Pattern:
        return value.pattern, value.flags
    if isinstance(value, (type, ModuleType)) or callable(value) and hasattr(value, "__name__"):
        return getattr(value, "__module__", ""), getattr(value, "__qualname__", value.__name__)
    if kind is int:
        return hex(value)
    if kind in (str, bytes) and len(value) > _LONGEST_SPELT_OUT:
        data = value if kind is bytes else value.encode(errors="surrogatepass")
        return kind.__name__, _engine.digest(data)
    if kind.__module__ in _SPELT_OUT and kind.__hash__ and kind.__repr__ is not object.__repr__:
        return repr(value)
    return kind.__qualname__


def contents(value: Any) -> object:
    """The same, for a list or dict of plain values whose contents were assumed too."""
    return repr(value)
