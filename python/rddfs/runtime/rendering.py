"""Takes apart, for exec/render.c, the objects that have no native kind. Text returns as UTF-8."""

import datetime
import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

from pyspark.resultiterable import ResultIterable

_SETS = (set, frozenset)
_COLLECTIONS = (tuple, list, dict, ResultIterable, *_SETS)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def in_order(items: Iterable[Any]) -> list[Any]:
    """Sorted, by type and text if they cannot be compared."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=lambda item: (type(item).__name__, repr(item)))


def _row_names(value: Any) -> Any:
    return getattr(value, "__fields__", None) if isinstance(value, tuple) else None


def _plain_key(key: Any) -> Any:
    return key if isinstance(key, _COLLECTIONS) else _plain(key)


def _plain(value: Any) -> Any:
    """The same value in the types that the json module knows."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {_plain_key(key): _plain(item) for key, item in value.items()}
    if (names := _row_names(value)) is not None:
        return dict(zip(names, map(_plain, value)))
    if isinstance(value, _COLLECTIONS):
        return list(map(_plain, in_order(value) if isinstance(value, _SETS) else value))
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        item = value.item()
        return value if type(item) is type(value) else _plain(item)
    return value


def _text(value: Any) -> bytes:
    if isinstance(value, bytes):
        return bytes(value)
    return str.encode(value if isinstance(value, str) else str(value))


def as_json(value: Any) -> bytes:
    return _encode(_plain(value)).encode()


def as_cell(value: Any) -> bytes:
    """The text of a value that has to stay one field."""
    if value is None:
        return b""
    return as_json(value) if isinstance(value, _COLLECTIONS) else _text(value)


def as_fields(value: Any) -> tuple[bytes, ...]:
    """The fields that an item of a record makes: one, unless it is a tuple."""
    if isinstance(value, tuple):
        return tuple(field for item in value for field in as_fields(item))
    return (as_cell(value),)


def as_items(record: Any) -> tuple[Any, ...] | None:
    """The items of a record that has fields."""
    return tuple(record) if isinstance(record, (tuple, list)) else None


def as_line(record: Any) -> bytes:
    """The text of a record that has none."""
    return as_json(record) if isinstance(record, (dict, ResultIterable)) else _text(record)


def as_columns(record: Any) -> tuple[Any, ...] | None:
    """Name, value, name, value ... for a record whose fields have names."""
    if isinstance(record, dict):
        return tuple(chain.from_iterable(record.items()))
    if isinstance(record, tuple):
        names = _row_names(record) or getattr(type(record), "_fields", None)
        if names:
            return tuple(chain.from_iterable(zip(names, record)))
    return None
