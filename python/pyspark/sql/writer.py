"""DataFrame.write: a folder of parts under rddfs-submit, and a script's result in a mount."""

import base64
import datetime
import errno
import importlib
import itertools
import json
import math
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

from pyspark import paths
from pyspark.jvm import NeedsSpark
from pyspark.operations import saving
from pyspark.sql import inference, times, values
from pyspark.sql.dataframe import DataFrame
from pyspark.sql.schema import ArrayType, DataType, MapType, StructType
from pyspark.sql.stub import Configurable, Options
from rddfs.graph import actions, steps
from rddfs.tables import arrow

_OPTIONS = {"csv": {"sep", "delimiter", "header", "quote", "escape", "quoteall", "nullvalue",
                    "emptyvalue", "compression", "ignoreleadingwhitespace",
                    "ignoretrailingwhitespace"},
            "json": {"compression", "ignorenullfields"}, "parquet": {"compression"}}
_MODES = "error", "errorifexists", "overwrite", "append", "ignore"

# The module whose open() writes it, and the parts' suffix.
_TEXT_CODECS = {"none": ("io", ""), "uncompressed": ("io", ""), "gzip": ("gzip", ".gz"),
                "bzip2": ("bz2", ".bz2")}

_quoted = json.JSONEncoder(ensure_ascii=False).encode

written: list[DataFrame] = []  # where nothing is written


def _text(value: Any, kind: DataType) -> str:
    if isinstance(value, datetime.datetime):
        return times.timestamp_text(value, kind.typeName() == "timestamp")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return values.scalar_text(value, kind)


def _json(value: Any, kind: DataType, drops_nulls: bool) -> str:
    if value is None:
        return "null"
    if isinstance(kind, ArrayType):
        return "[" + ",".join(_json(item, kind.elementType, drops_nulls) for item in value) + "]"
    if isinstance(kind, (StructType, MapType)):
        items = ([(field.name, item, field.dataType) for field, item in zip(kind, value)
                  if item is not None or not drops_nulls] if isinstance(kind, StructType)
                 else [(_text(key, kind.keyType), value[key], kind.valueType) for key in value])
        return "{" + ",".join(f"{_quoted(name)}:{_json(item, own, drops_nulls)}"
                              for name, item, own in items) + "}"

    is_bare = not isinstance(value, (str, bytes, datetime.date, datetime.timedelta))
    text = _text(value, kind)
    return text if is_bare and math.isfinite(value) else _quoted(text)


def _csv_lines(schema: StructType, options: Options) -> Callable[[Iterable[Any]], Iterator[str]]:
    separator = options.separator()
    quote, escape = options.text("quote", '"'), options.text("escape", "\\")
    specials = separator, quote, "\n", "\r"
    null, empty = options.text("nullValue"), options.text("emptyValue", '""')
    quotes_all, has_header = options.flag("quoteAll"), options.flag("header")
    trims_start = options.flag("ignoreLeadingWhiteSpace", True)
    trims_end = options.flag("ignoreTrailingWhiteSpace", True)
    for field in schema:
        if inference.is_nested(field.dataType):
            raise TypeError(f"a CSV file cannot have {field.name!r}, a column of "
                            f"{field.dataType.simpleString()}")

    def cell(text: str | None) -> str:
        if text is None:
            return quote + null + quote if quotes_all else null
        text = text.lstrip() if trims_start else text
        text = text.rstrip() if trims_end else text
        if not text or not (quotes_all or any(part in text for part in specials)):
            return text or empty
        text = text if escape == quote else text.replace(escape, 2 * escape)
        return quote + text.replace(quote, escape + quote) + quote

    def lines(rows: Iterable[Any]) -> Iterator[str]:
        if has_header:
            yield separator.join(map(cell, schema.names))
        for row in rows:
            yield separator.join(cell(value if value is None else _text(value, field.dataType))
                                 for value, field in zip(row, schema))

    return lines


def _text_writer(frame: DataFrame, format: str,
                 options: Options) -> tuple[Callable[[str, Iterator[Any]], None], str]:
    schema, drops_nulls = frame.schema, options.flag("ignoreNullFields", True)
    if (codec := options.text("compression", "none").lower()) not in _TEXT_CODECS:
        raise NeedsSpark(f"DataFrameWriter.{format}(compression={codec!r})")
    module, suffix = _TEXT_CODECS[codec]
    lines = (_csv_lines(schema, options) if format == "csv"
             else lambda rows: (_json(row, schema, drops_nulls) for row in rows))

    def write(path: str, rows: Iterator[Any]) -> None:
        with importlib.import_module(module).open(path, "wt", encoding="utf-8", newline="") as part:
            part.writelines(line + "\n" for line in lines(rows))

    return write, f".{format}{suffix}"


def _parquet_writer(frame: DataFrame,
                    options: Options) -> tuple[Callable[[str, Iterator[Any]], None], str]:
    arrow.require("DataFrameWriter.parquet")
    heading = frame.heading(has_zones=True)
    codec = options.text("compression", "snappy").lower().replace("uncompressed", "none")

    def write(path: str, chunks: Iterator[Any]) -> None:
        from rddfs.tables.table_file import TableFile

        file = TableFile(True, heading, codec)
        with open(path, "wb") as part:
            part.writelines(map(file.write, itertools.chain(chunks, [None])))

    return write, {"none": "", "gzip": ".gz"}.get(codec, f".{codec}") + ".parquet"


def _write_parts(frame: DataFrame, format: str, options: Options, folder: str) -> None:
    write, suffix = (_parquet_writer(frame, options) if format == "parquet"
                     else _text_writer(frame, format, options))
    rows = frame.rdd if frame.rdd.getNumPartitions() else frame.rdd.context.parallelize([], 1)
    mark = uuid.uuid4()

    def write_part(index: int, records: Iterator[Any]) -> list[Any]:
        """The first is written even if it is empty, to keep the columns."""
        first = list(itertools.islice(records, 1))
        if first or index == 0:
            write(os.path.join(folder, f"part-{index:05}-{mark}-c000{suffix}"),
                  itertools.chain(first, records))
        return []

    step = steps.columns(rows.step) if format == "parquet" else rows.step
    actions.collect(steps.volatile(steps.indexed(step, write_part)), range(step.partitions))


def _write_folder(frame: DataFrame, format: str, options: Options, folder: str, mode: str) -> None:
    """Parts are moved into place, and old ones removed, only when all are whole."""
    existed = os.path.lexists(folder)
    if existed and mode == "ignore":
        return
    if existed and mode.startswith("error"):
        raise FileExistsError(errno.EEXIST, 'the output exists; mode("overwrite") replaces it',
                              folder)

    unfinished = os.path.join(folder, "_temporary")
    frame.rdd.step.define()  # while its inputs are as they were
    os.makedirs(unfinished)
    try:
        _write_parts(frame, format, options, unfinished)
    except BaseException:
        shutil.rmtree(unfinished if existed else folder, ignore_errors=True)
        raise

    for old in list(os.scandir(folder)) if mode == "overwrite" else ():
        if old.path != unfinished:
            shutil.rmtree(old) if old.is_dir(follow_symlinks=False) else os.remove(old)
    for name in os.listdir(unfinished):
        os.rename(os.path.join(unfinished, name), os.path.join(folder, name))
    os.rmdir(unfinished)
    open(os.path.join(folder, "_SUCCESS"), "wb").close()


class DataFrameWriter(Configurable):
    def __init__(self, frame: DataFrame) -> None:
        super().__init__()
        self._frame, self._mode = frame, "error"

    def mode(self, saveMode: str | None) -> Self:
        self._mode = (saveMode or self._mode).lower()
        if self._mode not in _MODES:
            raise ValueError(f"the mode must be one of {', '.join(_MODES)}, not {saveMode!r}")
        return self

    def save(self, path: paths.Path, format: str | None = None, mode: str | None = None,
             **options: object) -> None:
        format = self.format(format or self._format).mode(mode).options(**options)._format
        if format not in _OPTIONS:
            raise NeedsSpark(f"DataFrameWriter.format({format!r})")
        taken = Options(f"DataFrameWriter.{format}", self._options, _OPTIONS[format])
        if saving.writes_files:
            folder = os.path.abspath(paths.local(path))
            _write_folder(self._frame, format, taken, folder, self._mode)
        elif self._frame not in written:
            written.append(self._frame)

    def csv(self, path: paths.Path, mode: str | None = None, **options: object) -> None:
        self.save(path, "csv", mode, **options)

    def json(self, path: paths.Path, mode: str | None = None, **options: object) -> None:
        self.save(path, "json", mode, **options)

    def parquet(self, path: paths.Path, mode: str | None = None, **options: object) -> None:
        self.save(path, "parquet", mode, **options)
