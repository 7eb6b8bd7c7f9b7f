"""Decides which objects the machine can hold as constants, and encodes them."""

import datetime
import enum
import itertools
import math
from typing import Any, NamedTuple

from rddfs import _engine

_MOST_DEPTH = 32
_INTEGERS = range(-2**63, 2**63)
_SCALARS = {type(None), bool, int, float, str, bytes}
_TIMES = {datetime.date, datetime.datetime, datetime.timedelta}
_SCALAR_TAGS = range(13, 17)  # TAG_DATE to TAG_DECIMAL
_CONTAINERS = {tuple, list, dict}


class Kind(enum.IntEnum):
    """enum constant_kind"""

    VALUE = 0
    SET = 1
    PATTERN = 2


class Pattern(NamedTuple):
    """A regular expression, as regex_new() takes it."""

    for_ascii: str
    for_unicode: str
    groups: int
    names: dict[str, int]
    distrusted: int


class Survey(NamedTuple):
    is_data: bool
    is_mutable: bool = False
    holds_mutable: bool = False


def _of_type(kind: type, values: list[Any], kinds: set[type]) -> list[Any]:
    if kind not in kinds:
        return []
    return values if len(kinds) == 1 else [value for value in values if type(value) is kind]


def _is_native_scalar(value: Any) -> bool:
    """Of a time or a Decimal, which the codec pickles if it does not fit."""
    is_scalar = type(value) in _TIMES or type(value).__module__ == "decimal"
    return is_scalar and _engine.encode([value])[0] in _SCALAR_TAGS


def _fit(values: list[Any], kinds: set[type]) -> bool:
    integers = _of_type(int, values, kinds)
    if integers and not (min(integers) in _INTEGERS and max(integers) in _INTEGERS):
        return False
    try:
        "".join(_of_type(str, values, kinds)).encode()
    except UnicodeEncodeError:
        return False
    return all(map(_is_native_scalar, (value for kind in kinds - _SCALARS - _CONTAINERS
                                       for value in _of_type(kind, values, kinds))))


def survey(value: Any) -> Survey:
    """Looks at a whole level of nesting at a time, so that a large table takes no Python loop."""
    if type(value) is Pattern:
        return Survey(True)
    is_mutable = type(value) in (list, dict, set)
    holds_mutable = False
    level = [tuple(value) if type(value) in (set, frozenset) else value]
    for depth in range(_MOST_DEPTH):
        kinds = set(map(type, level))
        # Containers find a NaN by its identity, which the machine does not keep.
        if not _fit(level, kinds) or depth and any(map(math.isnan, _of_type(float, level, kinds))):
            break
        holds_mutable |= depth > 0 and bool(kinds & {list, dict})
        if not kinds & _CONTAINERS:
            return Survey(True, is_mutable, holds_mutable)
        dicts = _of_type(dict, level, kinds)
        containers = (*_of_type(tuple, level, kinds), *_of_type(list, level, kinds), *dicts)
        # By identity, or else containers that hold each other would multiply at each level.
        distinct = dict(zip(map(id, containers), containers)).values()
        level = list(itertools.chain(*distinct, *map(dict.values, dicts)))
    return Survey(False)


def encode(value: Any) -> tuple[Kind, bytes]:
    if type(value) is Pattern:
        return Kind.PATTERN, _engine.encode([tuple(value)])
    if type(value) in (set, frozenset):
        return Kind.SET, _engine.encode([tuple(value)])
    return Kind.VALUE, _engine.encode([value])
