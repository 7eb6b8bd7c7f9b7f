"""Arrow's arrays as the columns of engine/record/column.h, and back."""

import datetime
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

import pyarrow as pa

from rddfs.tables.arrow import TableError

Column = tuple[int, int, bytes, Any, Any]

DECIMAL_DIGITS = 38  # the most that decimal128 holds, and that most readers do

_NATIVE_DIGITS = 28
_DEEPEST = 16  # three tuples for each level stay within VALUE_MOST_DEPTH


class Kind(IntEnum):
    """enum column_kind"""

    CONSTANT = 0
    BOOL = 1
    INT = 2
    UNSIGNED = 3
    FLOAT = 4
    STR = 5
    BYTES = 6
    LIST = 7
    STRUCT = 8
    VALUES = 9
    DATE = 10
    TIMESTAMP = 11
    UTC_TIMESTAMP = 12
    DURATION = 13
    DECIMAL = 14


# The types whose buffers are used as they are, with the width of a number or an offset.
_FLAT = {
    pa.bool_(): (Kind.BOOL, 0), pa.float32(): (Kind.FLOAT, 4), pa.float64(): (Kind.FLOAT, 8),
    pa.int8(): (Kind.INT, 1), pa.int16(): (Kind.INT, 2), pa.int32(): (Kind.INT, 4),
    pa.int64(): (Kind.INT, 8), pa.uint8(): (Kind.UNSIGNED, 1), pa.uint16(): (Kind.UNSIGNED, 2),
    pa.uint32(): (Kind.UNSIGNED, 4), pa.string(): (Kind.STR, 4), pa.large_string(): (Kind.STR, 8),
    pa.binary(): (Kind.BYTES, 4), pa.large_binary(): (Kind.BYTES, 8),
    pa.date32(): (Kind.DATE, 4), pa.timestamp("us"): (Kind.TIMESTAMP, 8),
    pa.timestamp("us", "UTC"): (Kind.UTC_TIMESTAMP, 8), pa.duration("us"): (Kind.DURATION, 8)}
_FLAT_TYPES = {layout: flat for flat, layout in _FLAT.items()}


def _column(kind: Kind, data: Any, validity: bytes = b"", width: int = 0,
            offsets: bytes | int = b"") -> Column:
    return kind.value, width, validity, data, offsets


def _bytes(buffer: Any) -> bytes:
    return b"" if buffer is None else bytes(buffer.to_pybytes())


def of_values(values: list[Any]) -> Column:
    return _column(Kind.VALUES, values)


def struct(fields: Iterable[tuple[str, Column]], validity: bytes = b"") -> Column:
    named: dict[str, Column] = {}
    for name, column in fields:
        if named.setdefault(name, column) is not column:
            raise TableError(f"the column name {name!r} is repeated")
    return _column(Kind.STRUCT, tuple(part for pair in named.items() for part in pair), validity)


def in_microseconds(kind: Any) -> Any:
    """The same type with the unit of Python's times."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(in_microseconds(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        make = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return make(kind.value_field.with_type(in_microseconds(kind.value_type)))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_field.with_type(in_microseconds(kind.key_type)),
                       kind.item_field.with_type(in_microseconds(kind.item_type)))
    if getattr(kind, "unit", "us") == "us":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def as_python(array: Any) -> tuple[Any, bool]:
    """An array that gives Python's own types, with pandas or without, and if it lost digits."""
    kind = in_microseconds(array.type)
    if kind == array.type:
        return array, False
    try:
        return array.cast(kind), False
    except pa.ArrowInvalid as error:
        if "would lose data" not in str(error):  # but is out of range
            raise
        return array.cast(kind, safe=False), True


def interval(months: int, days: int, microseconds: int) -> datetime.timedelta:
    """A month has 30 days, as it has when DuckDB gives one to Python."""
    return datetime.timedelta(30 * months + days, 0, microseconds)


def _converter(kind: Any) -> Callable[[Any], Any] | None:
    """What turns a cell from to_pylist(), other than None, into ours; None if it is that."""
    def each(inner: Any) -> Callable[[Any], Any]:
        convert = _converter(inner)
        return lambda cell: convert(cell) if convert and cell is not None else cell

    if pa.types.is_interval(kind):
        return lambda cell: interval(cell.months, cell.days, cell.nanoseconds // 1000)
    if pa.types.is_map(kind):
        item = each(kind.item_type)
        if pa.types.is_nested(kind.key_type):  # which no dict can have
            key = each(kind.key_type)
            return lambda pairs: [(key(one), item(other)) for one, other in pairs]
        return lambda pairs: {one: item(other) for one, other in pairs}

    inner = [kind.field(index) for index in range(kind.num_fields)]
    if pa.types.is_union(kind) or not any(_converter(field.type) for field in inner):
        return None
    fields = {field.name: each(field.type) for field in inner}
    if pa.types.is_struct(kind):
        return lambda cell: {name: fields[name](value) for name, value in cell.items()}
    return lambda cell: list(map(fields[inner[0].name], cell))


def values_of(array: Any) -> list[Any]:
    values: list[Any] = array.to_pylist()
    if convert := _converter(array.type):
        return [cell if cell is None else convert(cell) for cell in values]
    return values


def _fits_natively(decimals: Any) -> bool:
    if not 0 <= decimals.type.scale <= _NATIVE_DIGITS:
        return False
    try:
        if decimals.type.precision > _NATIVE_DIGITS:
            decimals.cast(pa.decimal128(_NATIVE_DIGITS, decimals.type.scale))
    except pa.ArrowInvalid:
        return False
    return True


def from_array(array: Any, depth: int = 0) -> Column:
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if array.offset:
        array = pa.concat_arrays([array])
    kind, buffers = array.type, array.buffers()
    validity = _bytes(buffers[0]) if array.null_count else b""

    if not isinstance(kind, pa.BaseExtensionType) and kind in _FLAT:
        flat, width = _FLAT[kind]
        offsets = _bytes(buffers[1]) if flat in (Kind.STR, Kind.BYTES) else b""
        return _column(flat, _bytes(buffers[-1]), validity, width, offsets)
    if pa.types.is_decimal128(kind) and _fits_natively(array):
        return _column(Kind.DECIMAL, _bytes(buffers[1]), validity, kind.byte_width, kind.scale)
    if depth < _DEEPEST and (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        return _column(Kind.LIST, from_array(array.values, depth + 1), validity,
                       4 if pa.types.is_list(kind) else 8, _bytes(buffers[1]))
    if depth < _DEEPEST and pa.types.is_struct(kind):
        return struct(((field.name, from_array(array.field(index), depth + 1))
                       for index, field in enumerate(kind)), validity)
    return of_values(values_of(array))


def to_array(column: Column, rows: int) -> Any:
    """For a column of None, or of a flat type with its validity."""
    kind, width, validity, data, offsets = column
    if kind == Kind.CONSTANT:
        return pa.nulls(rows)
    flat = (pa.decimal128(DECIMAL_DIGITS, offsets) if kind == Kind.DECIMAL
            else _FLAT_TYPES[Kind(kind), width])
    parts = [offsets, data] if kind in (Kind.STR, Kind.BYTES) else [data]
    return pa.Array.from_buffers(flat, rows, list(map(pa.py_buffer, [validity, *parts])))
