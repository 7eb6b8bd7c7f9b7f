"""Zero values, which folds may change in place and so must not share."""

import collections
import copy
import datetime
from collections.abc import Callable, Collection
from typing import Any

from rddfs.capture import instances

_IMMUTABLE = (type(None), bool, int, float, complex, str, bytes, datetime.date, datetime.datetime,
              datetime.timedelta)
_CONTAINERS = (list, set, dict, collections.Counter)
_MOST_PARTS = 16


def _is_immutable(value: Any) -> bool:
    return type(value) in _IMMUTABLE or (type(value) is tuple and all(map(_is_immutable, value)))


def _are_simple(parts: Collection[Any]) -> bool:
    """Each is immutable, or an empty container that is none of the others."""
    changing = [part for part in parts if not _is_immutable(part)]
    return (len(parts) <= _MOST_PARTS and len(set(map(id, changing))) == len(changing)
            and all(type(part) in _CONTAINERS and not part for part in changing))


def _of_parts(kind: type, parts: list[Callable[[], Any]]) -> Callable[[], Any]:
    if kind is list:
        return lambda: [make() for make in parts]
    return lambda: tuple([make() for make in parts])


def factory(zero: Any) -> Callable[[], Any]:
    """A function that gives a fresh zero, in a form that can run natively where there is one."""
    kind = type(zero)
    if _is_immutable(zero):
        return lambda: zero
    if kind in _CONTAINERS and not zero:
        return lambda: kind()
    if kind is collections.defaultdict and not zero and isinstance(zero.default_factory, type):
        default = zero.default_factory
        return lambda: collections.defaultdict(default)
    if kind in (list, tuple) and _are_simple(zero):
        return _of_parts(kind, list(map(factory, zero)))
    if (instances.kind_of(kind) == "o" and not hasattr(kind, "__deepcopy__")
            and hasattr(zero, "__dict__") and _are_simple(vars(zero).values())):
        names, makers = tuple(vars(zero)), tuple(map(factory, vars(zero).values()))
        return lambda: instances.with_fields(kind, names, makers)
    return lambda: copy.deepcopy(zero)
