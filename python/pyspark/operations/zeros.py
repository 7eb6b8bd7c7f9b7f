"""Zero values, which folds may change in place and so must not share."""

import collections
import copy
from collections.abc import Callable
from typing import Any

_IMMUTABLE = (type(None), bool, int, float, complex, str, bytes)
_MOST_PARTS = 8


def _is_immutable(value: Any) -> bool:
    return type(value) in _IMMUTABLE or (type(value) is tuple and all(map(_is_immutable, value)))


def _of_parts(kind: type, parts: list[Callable[[], Any]]) -> Callable[[], Any]:
    if kind is list:
        return lambda: [make() for make in parts]
    return lambda: tuple([make() for make in parts])


def factory(zero: Any) -> Callable[[], Any]:
    """A function that gives a fresh zero, in a form that can run natively where there is one."""
    kind = type(zero)
    if _is_immutable(zero):
        return lambda: zero
    if kind in (list, set, dict, collections.Counter) and not zero:
        return lambda: kind()
    if kind is collections.defaultdict and not zero and isinstance(zero.default_factory, type):
        default = zero.default_factory
        return lambda: collections.defaultdict(default)
    if kind in (list, tuple) and len(zero) <= _MOST_PARTS:
        changing = [part for part in zero if not _is_immutable(part)]
        are_empty = all(type(part) in (list, set, dict) and not part for part in changing)
        if are_empty and len(set(map(id, changing))) == len(changing):
            return _of_parts(kind, list(map(factory, zero)))
    return lambda: copy.deepcopy(zero)
