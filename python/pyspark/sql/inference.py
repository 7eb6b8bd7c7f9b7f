"""The types that Spark gives to Python's values."""

import datetime
import decimal
import functools
from collections.abc import Iterable, Sequence
from typing import Any

from pyspark.sql.schema import (BY_NAME, ArrayType, DataType, DecimalType, MapType, StructField,
                                StructType)
from rddfs.worker import rendering

NULL, STRING = BY_NAME["void"], BY_NAME["string"]

_SCALARS: dict[type, DataType] = {
    type(None): NULL, bool: BY_NAME["boolean"], int: BY_NAME["long"], float: BY_NAME["double"],
    str: STRING, bytes: BY_NAME["binary"], bytearray: BY_NAME["binary"],
    decimal.Decimal: DecimalType(38, 18), datetime.date: BY_NAME["date"],
    datetime.datetime: BY_NAME["timestamp"], datetime.timedelta: BY_NAME["interval day to second"]}


def is_nested(kind: DataType) -> bool:
    return isinstance(kind, (ArrayType, MapType, StructType))


def has_unknown(kind: DataType) -> bool:
    if isinstance(kind, StructType):
        return any(has_unknown(field.dataType) for field in kind)
    return kind == NULL or any(isinstance(inner, DataType) and has_unknown(inner)
                               for inner in vars(kind).values())


def merge(one: DataType, other: DataType, name: str = "") -> DataType:
    if one == other or other == NULL:
        return one
    if one == NULL:
        return other
    if STRING in (one, other) and not is_nested(one) and not is_nested(other):
        return STRING
    if isinstance(one, ArrayType) and isinstance(other, ArrayType):
        return ArrayType(merge(one.elementType, other.elementType, name))
    if isinstance(one, MapType) and isinstance(other, MapType):
        return MapType(merge(one.keyType, other.keyType, name),
                       merge(one.valueType, other.valueType, name))
    if not isinstance(one, StructType) or not isinstance(other, StructType):
        raise TypeError(f"the column {name!r} has both {one.simpleString()} and "
                        f"{other.simpleString()} values: convert some, or give a schema")

    rest = {field.name: field.dataType for field in other}
    fields = [StructField(field.name, merge(field.dataType, rest.pop(field.name, NULL), field.name))
              for field in one]
    return StructType(fields + [StructField(*pair) for pair in rest.items()])


def _common_type(values: Iterable[Any], name: str) -> DataType:
    kinds = (type_of(value, name) for value in values)
    return functools.reduce(lambda one, other: merge(one, other, name), kinds, NULL)


def type_of(value: Any, name: str) -> DataType:
    if type(value) in _SCALARS:
        return _SCALARS[type(value)]
    if isinstance(value, dict):
        return MapType(_common_type(value, name), _common_type(value.values(), name))
    if isinstance(value, list):
        return ArrayType(_common_type(value, name))
    if isinstance(value, tuple) or hasattr(value, "__dict__"):
        return of_record(value)
    raise TypeError(f"Spark has no type for the {type(value).__name__} in the column {name!r}")


def of_record(record: Any, names: Sequence[str] = ()) -> StructType:
    """`names` are for the items of a plain tuple or list."""
    items: Iterable[tuple[Any, Any]] | None
    if isinstance(record, (tuple, list)):
        numbered = [f"_{number + 1}" for number in range(len(names), len(record))]
        items = rendering.named_fields(record) or zip([*names, *numbered], record)
    elif isinstance(record, dict) or hasattr(record, "__dict__"):
        items = sorted((record if isinstance(record, dict) else vars(record)).items())
    else:
        raise TypeError(f"a {type(record).__name__} has no columns: make each record a tuple, or "
                        "give its type as the schema")
    return StructType([StructField(name, type_of(value, name)) for name, value in items])


def of_records(records: Iterable[Any], names: Sequence[str], stops_early: bool) -> StructType:
    """With `stops_early`, as soon as every column has a type."""
    found: DataType = NULL
    for record in records:
        found = merge(found, of_record(record, names))
        if stops_early and not has_unknown(found):
            break

    if not isinstance(found, StructType):
        raise ValueError("there are no records to find the columns' types in: give a schema, "
                         "such as 'name string, age int'")
    if unknown := [field.name for field in found if has_unknown(field.dataType)]:
        raise ValueError(f"the values seen do not show the type of {unknown[0]!r}: give a schema")
    if len(names) > len(found):
        raise ValueError(f"there are {len(names)} names for {len(found)} columns")
    return found
