"""spark.read.json, by Spark's rules. sc.jsonFile gives what json.loads does, and is faster."""

import base64
import decimal
import functools
import json
from collections.abc import Callable, Iterable
from typing import Any

from pyspark.rdd import RDD
from pyspark.sql import times, values
from pyspark.sql.inference import NULL, STRING
from pyspark.sql.schema import (BY_NAME, ArrayType, DataType, DecimalType, MapType, StructField,
                                StructType)
from pyspark.sql.stub import Options
from pyspark.sql.types import make_row

OPTIONS = {"mode", "multiline", "encoding", "dateformat", "timestampformat", "primitivesasstring",
           "columnnameofcorruptrecord"}

_LONG, _DOUBLE = BY_NAME["long"], BY_NAME["double"]
_LONG_DIGITS, _MOST_DIGITS = 20, 38
_MISFIT = ValueError, ArithmeticError

# It is given a value that is not null, and a list to which it adds whatever did not fit.
Reader = Callable[[Any, list[Any]], Any]


class _Float(float):
    """Keeps its text, for a column of strings or decimals."""

    def __init__(self, text: str) -> None:
        self.text = text


def _objects_in(text: str) -> list[dict[str, Any]] | None:
    try:
        value = json.loads(text, parse_float=_Float)
    except ValueError:
        return None
    objects = value if isinstance(value, list) else [value]
    return objects if all(isinstance(item, dict) for item in objects) else None


def _merge(one: DataType, other: DataType) -> DataType:
    if one == other or NULL in (one, other):
        return other if one == NULL else one
    if isinstance(one, ArrayType) and isinstance(other, ArrayType):
        return ArrayType(_merge(one.elementType, other.elementType))
    if isinstance(one, StructType) and isinstance(other, StructType):
        kinds = {field.name: field.dataType for field in one}
        for field in other:
            kinds[field.name] = _merge(kinds.get(field.name, NULL), field.dataType)
        return StructType([StructField(name, kinds[name]) for name in sorted(kinds)])

    if not all(kind in (_LONG, _DOUBLE) or isinstance(kind, DecimalType) for kind in (one, other)):
        return STRING
    return _DOUBLE if _DOUBLE in (one, other) else DecimalType(
        max(getattr(kind, "precision", _LONG_DIGITS) for kind in (one, other)))


def _type_of(value: Any, all_strings: bool) -> DataType:
    if isinstance(value, dict):
        return StructType([StructField(name, _type_of(value[name], all_strings))
                           for name in sorted(value)])
    if isinstance(value, list):
        kinds = (_type_of(item, all_strings) for item in value)
        return ArrayType(functools.reduce(_merge, kinds, NULL))
    if value is None or value == "":
        return NULL
    if all_strings or isinstance(value, str):
        return STRING
    if isinstance(value, bool):
        return BY_NAME["boolean"]
    if isinstance(value, float) or abs(value) >= 10**_MOST_DIGITS:
        return _DOUBLE
    return _LONG if -2**63 <= value < 2**63 else DecimalType(len(str(abs(value))))


def _settle(kind: DataType) -> DataType | None:
    """What was always null is a string, and an object that was always empty is left out."""
    if isinstance(kind, ArrayType):
        item = _settle(kind.elementType)
        return None if item is None else ArrayType(item)
    if isinstance(kind, StructType):
        fields = [StructField(field.name, settled) for field in kind
                  if (settled := _settle(field.dataType)) is not None]
        return StructType(fields) if fields else None
    return STRING if kind == NULL else kind


def _infer(texts: RDD[str], corrupt: str, options: Options) -> StructType:
    all_strings, keeps_corrupt = options.flag("primitivesAsString"), options.mode() == "PERMISSIVE"

    def survey(some: Iterable[str]) -> list[DataType]:
        found: DataType = NULL
        for objects in map(_objects_in, some):
            for one in [{corrupt: None}] * keeps_corrupt if objects is None else objects:
                found = _merge(found, _type_of(one, all_strings))
        return [found]

    found = _settle(functools.reduce(_merge, texts.mapPartitions(survey).collect(), NULL))
    return found if isinstance(found, StructType) else StructType()


def _as_text(value: Any) -> str:
    if isinstance(value, (str, _Float)):
        return str(getattr(value, "text", value))
    return json.dumps(value, ensure_ascii=False)


def _scalar_reader(kind: DataType, options: Options) -> tuple[tuple[type, ...], values.Convert]:
    """With the types of JSON's values that it takes."""
    name, numbers = kind.typeName(), (int, float, _Float)
    if name in values.INTEGER_BITS:
        return (int,), lambda number: values.fit_integer(number, values.INTEGER_BITS[name])
    if name in ("double", "float"):
        return numbers, values.float_of_width(name)
    if isinstance(kind, DecimalType):
        fit = values.decimal_fitter(kind)
        return (*numbers, str), lambda one: fit(decimal.Decimal(_as_text(one)))
    if name in ("date", "timestamp", "timestamp_ntz"):
        return (str,), (times.date_parser if name == "date" else times.timestamp_parser)(options)
    if name == "boolean":
        return (bool,), bool
    if name == "binary":
        return (str,), base64.b64decode
    return (*numbers, str, bool, list, dict), _as_text


def _nested_reader(kind: DataType, options: Options) -> tuple[tuple[type, ...], Reader] | None:
    if isinstance(kind, StructType):
        names, readers = kind.names, [_reader(field.dataType, options) for field in kind]
        return (dict,), lambda one, misfits: make_row(names, tuple(
            [read(one.get(name), misfits) for name, read in zip(names, readers)]))
    if isinstance(kind, ArrayType):
        read_item = _reader(kind.elementType, options)
        return (list,), lambda items, misfits: [read_item(item, misfits) for item in items]
    if isinstance(kind, MapType):
        read_value = _reader(kind.valueType, options)
        return (dict,), lambda one, misfits: {key: read_value(one[key], misfits) for key in one}
    return None


def _reader(kind: DataType, options: Options) -> Reader:
    if not (nested := _nested_reader(kind, options)):
        scalars, convert = _scalar_reader(kind, options)
    takes, read = nested or (scalars, lambda value, misfits: convert(value))

    def checked(value: Any, misfits: list[Any]) -> Any:
        try:
            if value is None or type(value) in takes:
                return value if value is None else read(value, misfits)
        except _MISFIT:
            pass
        misfits.append(value)
        return None

    return checked


def read(texts: RDD[str], schema: StructType | None,
         options: Options) -> tuple[RDD[Any], StructType]:
    """From lines, or with multiLine from the texts of whole files."""
    corrupt, mode = options.text("columnNameOfCorruptRecord", "_corrupt_record"), options.mode()
    texts = texts.filter(lambda text: bool(text.strip()))
    schema = _infer(texts, corrupt, options) if schema is None else schema
    read_row = _reader(schema, options)

    def read_text(text: str) -> list[Any]:
        objects = _objects_in(text)
        misfits = [text] if objects is None else []
        rows = [read_row(one, misfits) for one in objects or ()]
        if misfits and mode == "FAILFAST":
            raise ValueError(f"a record does not fit the schema, and mode is FAILFAST: {text:.200}")
        if misfits and mode == "PERMISSIVE":
            return [read_row({**one, corrupt: text}, []) for one in objects or [{}]]
        return [] if misfits else rows

    return texts.flatMap(read_text), schema
