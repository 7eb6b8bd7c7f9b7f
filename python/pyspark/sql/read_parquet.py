"""spark.read.parquet: sc.parquetFile's rows, under the schema that Spark would find."""

import datetime
import glob
import os
import re
from collections.abc import Iterator
from typing import Any

from pyspark.jvm import NeedsSpark
from pyspark.rdd import RDD
from pyspark.sql import inference, values
from pyspark.sql.schema import (BY_NAME, ArrayType, DataType, DecimalType, MapType, StructField,
                                StructType)
from pyspark.sql.stub import Options

OPTIONS = {"mergeschema", "basepath"}

_BY_ARROW_NAME = {
    "bool": "boolean", "int8": "byte", "int16": "short", "int32": "integer", "int64": "long",
    "uint8": "short", "uint16": "integer", "uint32": "long", "float": "float", "double": "double",
    "string": "string", "large_string": "string", "string_view": "string", "binary": "binary",
    "large_binary": "binary", "binary_view": "binary", "fixed_size_binary": "binary",
    "date32": "date", "date64": "date", "null": "integer"}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def _from_arrow(kind: Any, is_int96: bool) -> DataType:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        return StructType([StructField(one.name, _from_arrow(one.type, is_int96)) for one in kind])
    if pa.types.is_map(kind):
        return MapType(_from_arrow(kind.key_type, is_int96), _from_arrow(kind.item_type, is_int96))
    if hasattr(kind, "value_type"):
        item = _from_arrow(kind.value_type, is_int96)
        return item if pa.types.is_dictionary(kind) else ArrayType(item)
    if pa.types.is_decimal(kind):
        return DecimalType(kind.precision, kind.scale)
    if pa.types.is_timestamp(kind):
        return BY_NAME["timestamp" if kind.tz or is_int96 else "timestamp_ntz"]
    if (name := str(kind).partition("[")[0]) not in _BY_ARROW_NAME:
        raise NeedsSpark(f"DataFrameReader.parquet, unlike sc.parquetFile, for a column of {kind}")
    return BY_NAME[_BY_ARROW_NAME[name]]


def _files(path: str) -> Iterator[str]:
    for match in [path] if os.path.exists(path) else sorted(glob.glob(path)):
        if not os.path.isdir(match):
            yield match
        for name in sorted(os.listdir(match)) if os.path.isdir(match) else ():
            if not name.startswith((".", "_")):
                yield from _files(os.path.join(match, name))


def _schema_of_file(path: str) -> tuple[StructType, set[str]]:
    """And its columns of INT96, Spark's own timestamps, which are in UTC and do not say so."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        in_utc = {leaf.path.partition(".")[0] for leaf in file.schema
                  if leaf.physical_type == "INT96"}
        return StructType([StructField(field.name, _from_arrow(field.type, field.name in in_utc))
                           for field in file.schema_arrow]), in_utc


def _folder_columns(files: list[str], roots: list[str]) -> dict[str, list[str]]:
    """As in Spark, the key=value folders that lie beneath a path that was given."""
    columns: dict[str, list[str]] = {}
    for file in files:
        root = max((root for root in roots if file.startswith(root)), key=len, default=file)
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", file[len(root):]):
            columns.setdefault(key, []).extend([value] * (value != "__HIVE_DEFAULT_PARTITION__"))
    return columns


def _type_of_folders(texts: list[str]) -> DataType:
    if texts and all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in texts):
        return BY_NAME["integer" if all(abs(int(text)) < 2**31 for text in texts) else "long"]
    return BY_NAME["date" if texts and all(map(_DAY.fullmatch, texts)) else "string"]


def _in_utc(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_utc(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_in_utc, value))
    return value.replace(tzinfo=datetime.UTC) if isinstance(value, datetime.datetime) else value


def read(rows: RDD[dict[str, Any]], paths: list[str], schema: StructType | None,
         options: Options) -> tuple[RDD[Any], StructType]:
    rows.getNumPartitions()  # whose errors say more than pyarrow's
    files = [file for path in paths for file in _files(path) if os.path.getsize(file)]
    found: DataType = StructType()
    in_utc: set[str] = set()
    for file in files if options.flag("mergeSchema") else files[:1]:
        own, own_in_utc = _schema_of_file(file)
        found, in_utc = inference.merge(found, own), in_utc | own_in_utc

    assert isinstance(found, StructType)
    roots = [options.text("basePath")] if options.text("basePath") else paths
    folders = {name: _type_of_folders(texts)
               for name, texts in _folder_columns(files, roots).items() if name not in found.names}
    schema = StructType((found if schema is None else schema).fields)
    schema.fields += [StructField(*pair) for pair in folders.items() if pair[0] not in schema.names]

    days = [name for name in folders if schema[name].dataType == BY_NAME["date"]]
    changed, make = sorted(in_utc), values.row_maker(schema)
    return rows.map(lambda row: make({
        **row, **{name: _in_utc(row[name]) for name in changed},
        **{name: row[name] and datetime.date.fromisoformat(row[name]) for name in days}})), schema
