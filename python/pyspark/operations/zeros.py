"""Zero values, which folds may change in place and so must not share."""

import copy
from collections.abc import Callable
from typing import Any

_IMMUTABLE = (type(None), bool, int, float, complex, str, bytes)


def _is_immutable(value: Any) -> bool:
    return type(value) in _IMMUTABLE or (type(value) is tuple and all(map(_is_immutable, value)))


def factory(zero: Any) -> Callable[[], Any]:
    """A function that gives a fresh zero, in a form that can run natively where there is one."""
    if _is_immutable(zero):
        return lambda: zero
    if type(zero) is list and not zero:
        return lambda: []
    if type(zero) is set and not zero:
        return lambda: set()
    if type(zero) is dict and not zero:
        return lambda: {}
    return lambda: copy.deepcopy(zero)
