"""The Arrow type that holds some Python values exactly. pyarrow's own inference would coerce."""

import collections
import contextlib
import datetime
import decimal
import functools
from itertools import chain
from typing import Any

import pyarrow as pa

from rddfs.tables.columns import DECIMAL_DIGITS
from rddfs.worker import rendering

_INT64 = range(-(2**63), 2**63)
_MOST_STRUCT_FIELDS = 256  # dicts with more keys among them are taken for maps

_SIMPLE = {type(None): pa.null(), bool: pa.bool_(), float: pa.float64(), str: pa.string(),
           bytes: pa.binary(), datetime.date: pa.date32(), datetime.time: pa.time64("us"),
           datetime.timedelta: pa.duration("us")}
_SCALARS = {*_SIMPLE, int, decimal.Decimal, datetime.datetime}
_BASES: dict[type, Any] = {int: int.__int__, float: float.__float__, str: str.__str__,
                           bytes: bytes, bytearray: bytes}


class Misfit(Exception):
    pass


def key_text(key: Any) -> str:
    return key if type(key) is str else rendering.as_cell(key).decode()


def plain(value: Any) -> Any:
    """The same value as scalars, lists, and dicts with text for keys."""
    value = value if type(value) in _SCALARS else rendering.without_numpy(value)
    if type(value) in _SCALARS:
        return value
    if (fields := rendering.named_fields(value)) is not None:
        return {key_text(key): plain(item) for key, item in fields}
    if isinstance(value, tuple):
        return {f"_{number}": plain(item) for number, item in enumerate(value, 1)}
    if (items := rendering.items_of(value)) is not None:
        return all_plain(list(items))
    for base, convert in _BASES.items():
        if isinstance(value, base):
            return convert(value)
    is_time = isinstance(value, (datetime.date, datetime.time, datetime.timedelta))
    return str(value) if not is_time and rendering.is_text(value) else value


def all_plain(values: list[Any]) -> list[Any]:
    return values if set(map(type, values)) <= _SCALARS else list(map(plain, values))


def _of_dicts(fields: dict[str, Any]) -> Any:
    """A struct, or a map if the keys are many and the values alike."""
    if len(fields) > _MOST_STRUCT_FIELDS:
        with contextlib.suppress(Misfit):
            return pa.map_(pa.string(), functools.reduce(merge, dict.fromkeys(fields.values())))
    return pa.struct(fields.items())


def _item_types(kind: Any) -> list[Any]:
    if not pa.types.is_map(kind) and not pa.types.is_struct(kind):
        raise Misfit
    return [kind.item_type] if pa.types.is_map(kind) else [field.type for field in kind]


def merge(one: Any, other: Any) -> Any:
    """The type that holds the values of both."""
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(merge(one.value_type, other.value_type))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = merge(fields.get(field.name, pa.null()), field.type)
        return _of_dicts(fields)
    if pa.types.is_map(one) or pa.types.is_map(other):
        return pa.map_(pa.string(), functools.reduce(merge, _item_types(one) + _item_types(other)))

    others = [kind for kind in (one, other) if kind != pa.int64()]
    if others == [pa.float64()]:
        return pa.float64()
    if all(map(pa.types.is_decimal, others)):
        return max(others, key=lambda kind: int(kind.scale))
    raise Misfit


def _type_of_alike(kind: type, values: list[Any]) -> Any:
    if kind is int:
        fits = min(values) in _INT64 and max(values) in _INT64
        return pa.int64() if fits else pa.decimal128(DECIMAL_DIGITS)
    if kind is list:
        return pa.list_(type_of(list(chain.from_iterable(values))))
    if kind is dict:
        by_key = collections.defaultdict(list)
        for key, item in chain.from_iterable(value.items() for value in values):
            by_key[key].append(item)
        return _of_dicts({key: type_of(items) for key, items in by_key.items()})
    if issubclass(kind, decimal.Decimal) and all(value.is_finite() for value in values):
        scale = max(0, *(-value.as_tuple().exponent for value in values))
        return pa.decimal128(DECIMAL_DIGITS, min(scale, DECIMAL_DIGITS))
    if issubclass(kind, datetime.datetime):
        if len(zoned := {value.utcoffset() is not None for value in values}) == 1:
            return pa.timestamp("us", "UTC" if zoned.pop() else None)
    elif kind is not datetime.time or not any(value.tzinfo for value in values):
        for base in kind.__mro__:
            if base in _SIMPLE:
                return _SIMPLE[base]
    raise Misfit


def type_of(values: list[Any]) -> Any:
    """For plain values."""
    merged = pa.null()
    for kind in dict.fromkeys(map(type, values)):
        alike = [value for value in values if type(value) is kind]
        merged = merge(merged, _type_of_alike(kind, alike))
    return merged


def finish(kind: Any) -> Any:
    """Parquet has no struct without fields, so dicts that were all empty are maps."""
    if pa.types.is_struct(kind):
        fields = [field.with_type(finish(field.type)) for field in kind]
        return pa.struct(fields) if fields else pa.map_(pa.string(), pa.string())
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, finish(kind.item_type))
    return pa.list_(finish(kind.value_type)) if pa.types.is_list(kind) else kind
