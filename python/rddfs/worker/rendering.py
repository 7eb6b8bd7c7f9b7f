"""Takes apart, for exec/render.c, the objects that have no native kind. Text returns as UTF-8."""

import datetime
import json
import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping, MappingView
from itertools import chain
from typing import Any

from rddfs.worker.groups import ResultIterable

_SETS = (set, frozenset)
_COLLECTIONS = (tuple, list, dict, ResultIterable, *_SETS)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

# What str() says all about. A module that has not been imported has no instances.
_TEXT_TYPES = {
    "enum": ("Enum",), "uuid": ("UUID",), "pathlib": ("PurePath",), "datetime": ("timedelta",),
    "ipaddress": ("IPv4Address", "IPv6Address", "IPv4Network", "IPv6Network")}


def in_order(items: Iterable[Any]) -> list[Any]:
    """Sorted, by type and text if they cannot be compared."""
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=lambda item: (type(item).__name__, repr(item)))


def _is_instance(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in names))


def is_text(value: object) -> bool:
    return any(_is_instance(value, module, *names) for module, names in _TEXT_TYPES.items())


def _is_dataclass(value: object) -> bool:
    return hasattr(type(value), "__dataclass_fields__")


def _row_names(value: Any) -> Any:
    return getattr(value, "__fields__", None) if isinstance(value, tuple) else None


def named_fields(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """Of a mapping, a Row, a named tuple or a dataclass."""
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, tuple):
        names = _row_names(value) or getattr(type(value), "_fields", None)
        return zip(names, value) if names else None
    if _is_dataclass(value):
        fields = sys.modules["dataclasses"].fields(value)
        return [(field.name, getattr(value, field.name)) for field in fields]
    return None


def items_of(value: Any) -> Iterable[Any] | None:
    """Of any other collection."""
    if isinstance(value, _SETS):
        return in_order(value)
    is_collection = isinstance(value, (tuple, list, ResultIterable, deque, range, MappingView))
    return value if is_collection else None


def without_numpy(value: Any) -> Any:
    return value.tolist() if _is_instance(value, "numpy", "generic", "ndarray") else value


def _json_scalar(value: Any) -> Any:
    """The same in a type that the json module knows, if there is one."""
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    return str(value) if not isinstance(value, (str, int, float)) and is_text(value) else value


def _json_key(key: Any) -> str:
    key = str(key) if _is_instance(key, "decimal", "Decimal") else _json_scalar(without_numpy(key))
    return _encode({key: 0}).removeprefix("{").removesuffix(": 0}")


def _json(value: Any) -> str:
    if value is not None and not isinstance(value, (str, int, float)):
        value = without_numpy(value)
    if value is None or isinstance(value, (str, int, float)):
        return "null" if isinstance(value, float) and not math.isfinite(value) else _encode(value)

    is_array = isinstance(value, tuple) and _row_names(value) is None  # as the json module has it
    if not is_array and (fields := named_fields(value)) is not None:
        return "{" + ", ".join(f"{_json_key(key)}: {_json(item)}" for key, item in fields) + "}"
    if (items := items_of(value)) is not None:
        return "[" + ", ".join(map(_json, items)) + "]"
    if _is_instance(value, "decimal", "Decimal"):
        return str(value) if value.is_finite() else "null"
    return _encode(_json_scalar(value))


def _text(value: Any) -> bytes:
    """A lone surrogate becomes its escape."""
    if isinstance(value, bytes):
        return bytes(value)
    return str.encode(value if isinstance(value, str) else str(value), errors="backslashreplace")


def as_json(value: Any) -> bytes:
    return _text(_json(value))


def as_cell(value: Any) -> bytes:
    """The text of a value that has to stay one field."""
    if value is None:
        return b""
    return as_json(value) if isinstance(value, _COLLECTIONS) else _text(value)


def as_csv_cell(value: Any) -> bytes:
    return as_json(value) if _is_dataclass(value) else as_cell(value)


def as_fields(value: Any) -> tuple[Any, ...]:
    """The fields that an item of a record makes: one, unless it is a tuple."""
    if isinstance(value, tuple):
        return tuple(field for item in value for field in as_fields(item))
    return (value,)


def as_items(record: Any) -> tuple[Any, ...] | None:
    """The items of a record that has fields."""
    return tuple(record) if isinstance(record, (tuple, list)) else None


def as_line(record: Any) -> bytes:
    """The text of a record that has none."""
    return as_json(record) if isinstance(record, (dict, ResultIterable)) else _text(record)


def as_columns(record: Any) -> tuple[Any, ...] | None:
    """Name, value, name, value ... for a record whose fields have names."""
    fields = named_fields(record)
    return None if fields is None else tuple(chain.from_iterable(fields))
