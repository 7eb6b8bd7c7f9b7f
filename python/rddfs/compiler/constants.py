"""Constants that are written into a form. Any other is an external: see vm/binding.h."""

import enum
from typing import Any, NamedTuple

from rddfs import _engine

_MOST_DEPTH = 16
_MOST_ITEMS = 1024
_INTEGERS = range(-2**63, 2**63)


class Kind(enum.IntEnum):
    """enum constant_kind"""

    VALUE = 0
    SET = 1
    PATTERN = 2
    SHAPE = 3


class Pattern(NamedTuple):
    """A regular expression, as regex_new() takes it."""

    for_ascii: str
    for_unicode: str
    groups: int
    names: dict[str, int]
    distrusted: int
    original: tuple[str, int, str]  # its source, its flags and the method
    literal: str  # which every match holds


class Members(NamedTuple):
    """A set that is only searched."""

    members: tuple[Any, ...]


class Table(NamedTuple):
    """A dict that is only searched."""

    entries: dict[Any, Any]


class Shape(NamedTuple):
    """Stands for the number of a shape (engine/record/shape.h)."""

    description: bytes


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether it can never change, and no copy of it can be told from it."""
    kind = type(value)
    if kind is tuple:
        return (depth < _MOST_DEPTH and len(value) <= _MOST_ITEMS
                and all(is_plain(item, depth + 1) for item in value))
    if kind is str:
        return value.isascii() or not any("\ud800" <= each <= "\udfff" for each in value)
    if kind is int:
        return value in _INTEGERS
    return value is None or kind in (bool, bytes) or (kind is float and value == value)


def encode(value: Any) -> tuple[Kind, bytes] | None:
    kind = type(value)
    if kind is Pattern:
        return Kind.PATTERN, _engine.encode([tuple(value)])
    if kind in (Members, Table, Shape):
        wrapped = {Members: Kind.SET, Table: Kind.VALUE, Shape: Kind.SHAPE}
        return wrapped[kind], _engine.encode(value)
    return (Kind.VALUE, _engine.encode([value])) if is_plain(value) else None
