"""Columns that are declared, and not worked out from the records.

A *heading* is a record with a field for each column. That holds the column's type, in Arrow's bytes
or in Spark's JSON, or None if the values are to decide.
"""

import datetime
import json
import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from rddfs.tables import column_types
from rddfs.worker import rendering

_SPARK_TYPES = {
    "binary": pa.binary(), "boolean": pa.bool_(), "byte": pa.int8(), "short": pa.int16(),
    "integer": pa.int32(), "long": pa.int64(), "float": pa.float32(), "double": pa.float64(),
    "date": pa.date32(), "timestamp": pa.timestamp("us", "UTC"), "void": pa.null(),
    "timestamp_ntz": pa.timestamp("us"), "interval day to second": pa.duration("us")}


def of_schema(schema: Any) -> dict[str, bytes]:
    return {field.name: pa.schema([field]).serialize().to_pybytes() for field in schema}


def from_spark(kind: Any) -> Any:
    """The Arrow type for one of Spark's, given as JSON's values."""
    if isinstance(kind, str):
        decimal = re.fullmatch(r"decimal\((\d+),(\d+)\)", kind)
        return (pa.decimal128(*map(int, decimal.groups())) if decimal
                else _SPARK_TYPES.get(kind, pa.string()))
    if kind["type"] == "array":
        return pa.list_(from_spark(kind["elementType"]))
    if kind["type"] == "map":
        return pa.map_(from_spark(kind["keyType"]), from_spark(kind["valueType"]))
    return pa.struct([(field["name"], from_spark(field["type"])) for field in kind["fields"]])


def _type_of(declaration: bytes | str | None) -> Any:
    if isinstance(declaration, bytes):
        return pa.ipc.read_schema(pa.py_buffer(declaration))[0].type
    return declaration and from_spark(json.loads(declaration))


def types_in(heading: object) -> dict[str, Any]:
    return {name: _type_of(kind) for name, kind in rendering.named_fields(heading) or ()}


def conform(value: Any, kind: Any) -> Any:
    """Like column_types.plain(), but a map keeps its keys, and a time without a zone is local."""
    if pa.types.is_map(kind) and isinstance(value, Mapping) and kind.key_type != pa.string():
        return [(key, conform(item, kind.item_type)) for key, item in value.items()]
    if pa.types.is_list(kind) and isinstance(value, list):
        return [conform(item, kind.value_type) for item in value]
    if pa.types.is_struct(kind) and (fields := rendering.named_fields(value)) is not None:
        types = {field.name: field.type for field in kind}
        named = ((column_types.key_text(key), item) for key, item in fields)
        return {name: conform(item, types.get(name, pa.null())) for name, item in named}
    if isinstance(value, datetime.datetime) and getattr(kind, "tz", None):
        return value.astimezone(datetime.UTC)
    return column_types.plain(value)


def needs_conforming(kind: Any) -> bool:
    """Whether conform() may give something else than column_types.plain() does."""
    if pa.types.is_map(kind):
        return bool(kind.key_type != pa.string())
    return bool(getattr(kind, "tz", None)) or any(
        needs_conforming(kind.field(index).type) for index in range(kind.num_fields))
