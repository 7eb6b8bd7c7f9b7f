"""The methods of SparkContext that make RDDs."""

from __future__ import annotations

import itertools
import operator
import os
import re
from collections.abc import Iterable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, cast

from pyspark import paths, urls
from pyspark.conf import SparkConf
from pyspark.operations.base import U, positive
from pyspark.operations.joining import union_of
from pyspark.rdd import RDD
from rddfs.base.protocol import Source
from rddfs.graph import sources, steps
from rddfs.graph.plan import Dataset, Literal, Step
from rddfs.tables import arrow
from rddfs.worker import json_records

if TYPE_CHECKING:
    from datetime import tzinfo

    from pyspark.context import SparkContext
    from rddfs.logs.window import Bound

_MOST_BATCH_RECORDS = 1024
_RECORD_DELIMITER = "spark.hadoop.textinputformat.record.delimiter"
_IGNORE_CORRUPT = "spark.files.ignoreCorruptFiles", "spark.sql.files.ignoreCorruptFiles"


def _even_ranges(size: int, parts: int) -> list[tuple[int, int]]:
    return list(itertools.pairwise(index * size // parts for index in range(parts + 1)))


def _list_step(items: list[Any], parts: int) -> Step:
    """Spark deals out whole batches, which programs notice through glom() and zip()."""
    batch = max(1, min(len(items) // parts, _MOST_BATCH_RECORDS))
    batches = -(-len(items) // batch)
    return Literal([items[first * batch:last * batch] for first,
                    last in _even_ranges(batches, parts)])


def _range_step(numbers: range, parts: int) -> Step:
    size = (numbers[-1] - numbers[0]) // numbers.step + 1 if numbers else 0  # len() may overflow
    return steps.ranges([numbers[first:last] for first, last in _even_ranges(size, parts)])


def _files(options: sources.Options) -> Step:
    return urls.files(options) if paths.is_url(options.path) else sources.Files(options)


def _skips(on_bad_lines: str) -> bool:
    if on_bad_lines not in ("error", "skip"):
        raise ValueError(f'on_bad_lines must be "error" or "skip", not {on_bad_lines!r}')
    return on_bad_lines == "skip"


def _names(names: Sequence[str] | None, option: str) -> tuple[str, ...]:
    if names is None:
        return ()
    given = tuple(names)
    if isinstance(names, str) or not given or not all(isinstance(name, str) for name in given):
        raise TypeError(f"{option} must be a list of one or more strings, not {names!r}")
    if len(set(given)) < len(given):
        raise ValueError(f"{option} has a name twice: {names!r}")
    return given


def _check_csv_syntax(sep: str | None, quote: str | None, escape: str | None,
                      comment: str | None) -> None:
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n\0'):
        raise ValueError(f"sep must be one character, and no quote or line end, not {sep!r}")
    taken = sep or ",\t;|"
    for option, text in ("quote", quote), ("escape", escape):
        if text not in (None, "") and not (isinstance(text, str) and len(text) == 1
                                           and " " < text <= "~" and text not in taken):
            raise ValueError(f'{option} must be "" or one ASCII character, other than a separator, '
                             f"not {text!r}")
    if comment is not None and not (isinstance(comment, str) and comment.isascii()
                                    and comment.isprintable()):
        raise ValueError(f"comment must be printable ASCII, not {comment!r}")


def _argument_text(argument: object) -> str:
    if not isinstance(argument, (str, int, float, os.PathLike)):
        raise TypeError(f"a dataset's argument is text or a number, not {type(argument).__name__}")
    text = os.fsdecode(argument) if isinstance(argument, os.PathLike) else str(argument)
    if "\0" in text:
        raise ValueError("a dataset's argument cannot hold a NUL")
    return text


class Inputs:
    defaultParallelism: int
    _conf: SparkConf

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def _make(self, name: str, step: Step) -> RDD[Any]:
        return RDD(cast("SparkContext", self), name, step)

    def _slices(self, asked: int | None) -> int:
        return self.defaultParallelism if asked is None else positive(int(asked), "numSlices")

    def _options(self, path: paths.Path, format: Source, least: int | None = None,
                 encoding: str = "utf-8") -> sources.Options:
        least = positive(least, "minPartitions") if least else self.defaultMinPartitions
        where = os.fsdecode(path) if paths.is_url(path) else paths.local(path)
        lenient = any(str(self._conf.get(key)).strip().lower() == "true" for key in _IGNORE_CORRUPT)
        return sources.Options(where, format, least, sources.canonical_encoding(encoding),
                               skip_damaged_files=lenient)

    def parallelize(self, c: Iterable[U], numSlices: int | None = None) -> RDD[U]:
        parts = self._slices(numSlices)
        step = _range_step(c, parts) if isinstance(c, range) else _list_step(list(c), parts)
        return self._make("parallelize", step)

    def range(self, start: int, end: int | None = None, step: int = 1,
              numSlices: int | None = None) -> RDD[int]:
        numbers = range(0, start, step) if end is None else range(start, end, step)
        return self._make("range", _range_step(numbers, self._slices(numSlices)))

    def emptyRDD(self) -> RDD[Any]:
        return self._make("emptyRDD", Literal([]))

    def union(self, rdds: Iterable[RDD[U]]) -> RDD[U]:
        parents = list(rdds)
        if not parents:
            raise ValueError("union needs at least one RDD")
        return union_of(parents)

    def rdd(self, name: str, *args: str | int | float | os.PathLike[str]) -> RDD[Any]:
        """The dataset that the script NAME in ctl/ gives for these arguments."""
        if not isinstance(name, str):
            raise TypeError(f"sc.rdd takes a dataset's name, not {type(name).__name__}")
        # A step of our own, so that persisting it leaves the other script's alone.
        return self._make("", steps.union([Dataset(name, list(map(_argument_text, args)))]))

    def textFile(self, name: paths.Path, minPartitions: int | None = None, use_unicode: bool = True,
                 *, encoding: str = "utf-8", record_start: str | re.Pattern[str] | None = None,
                 lineSep: str | None = None, with_path: bool = False,
                 live: bool = False) -> RDD[Any]:
        if lineSep is not None and (not isinstance(lineSep, str) or not lineSep):
            raise ValueError(f"lineSep must be one or more characters, not {lineSep!r}")
        ending = lineSep or self._conf.get(_RECORD_DELIMITER) or ""
        if ending and record_start is not None:
            raise ValueError("record_start joins lines, so it cannot go with lineSep or "
                             f"{_RECORD_DELIMITER}")

        format = Source.LINES if use_unicode else Source.BYTE_LINES
        options = self._options(name, format, minPartitions, encoding)
        options = options._replace(line_separator=ending, with_path=bool(with_path),
                                   live=bool(live))
        if record_start is None:
            step: Step = _files(options)
        else:
            options = options._replace(path=paths.local(name))
            step = sources.multiline_records(options, record_start)
        return self._make("textFile", step).setName(options.path)

    def csvFile(self, path: paths.Path, *, header: bool | EllipsisType = ...,
                sep: str | None = None, skip: int | None = None, encoding: str = "utf-8",
                quote: str | None = None, escape: str | None = None, comment: str | None = None,
                names: Sequence[str] | None = None, on_bad_lines: str = "error",
                with_path: bool = False, live: bool = False) -> RDD[Any]:
        """A dict of strings for each row, or a list without a header or names."""
        _check_csv_syntax(sep, quote, escape, comment)
        if skip is not None and operator.index(skip) < 0:
            raise ValueError(f"skip is a number of lines, and cannot be {skip}")
        options = self._options(path, Source.CSV, encoding=encoding)._replace(
            header=names is None if header is ... else bool(header), names=_names(names, "names"),
            separator=sep or "", skip=skip, quote=quote, escape=escape, comment=comment,
            skip_bad_lines=_skips(on_bad_lines), with_path=bool(with_path), live=bool(live))
        return self._make("csvFile", _files(options))

    def jsonFile(self, path: paths.Path, *, encoding: str = "utf-8", multiLine: bool = False,
                 on_bad_lines: str = "error", with_path: bool = False,
                 live: bool = False) -> RDD[Any]:
        format = Source.JSON_VALUES if multiLine else Source.JSON_LINES
        texts = _files(self._options(path, format, encoding=encoding)._replace(
            skip_bad_lines=_skips(on_bad_lines), with_path=bool(with_path), live=bool(live)))
        parse = json_records.parse_value if multiLine else json_records.parse_line
        return self._make("jsonFile", (steps.map_values if with_path else steps.map)(texts, parse))

    def logFile(self, path: paths.Path, format: str | re.Pattern[str] | None = None,
                since: Bound = None, until: Bound = None, tz: str | tzinfo | None = None,
                with_path: bool = False, *, time_format: str | None = None) -> RDD[Any]:
        """A dict for each entry of a log, with its `time`, its `message` and its own fields."""
        from rddfs.logs import reading  # Other scripts need not wait for it.

        options = self._options(paths.local(path), Source.LINES)._replace(with_path=bool(with_path))
        entries = reading.entries(options, format, time_format, since, until, tz)
        return self._make("logFile", entries)

    def parquetFile(self, path: paths.Path,
                    columns: Sequence[str] | None = None, *, with_path: bool = False) -> RDD[Any]:
        """A dict for each row, with the keys and values of its key=value folders too."""
        options = self._options(path, Source.PARQUET)._replace(
            names=_names(columns, "columns"), with_path=bool(with_path))
        if not paths.is_url(path):
            arrow.require("sc.parquetFile")
        return self._make("parquetFile", _files(options))

    def wholeTextFiles(self, path: paths.Path, minPartitions: int | None = None,
                       use_unicode: bool = True) -> RDD[tuple[str, str]]:
        format = Source.WHOLE_TEXT if use_unicode else Source.WHOLE_BYTES
        step: Step = _files(self._options(path, format, minPartitions))
        if not use_unicode:
            step = steps.map(step, lambda file: (file[0].encode(errors="surrogateescape"), file[1]))
        return self._make("wholeTextFiles", step)

    def binaryFiles(self, path: paths.Path,
                    minPartitions: int | None = None) -> RDD[tuple[str, bytes]]:
        options = self._options(path, Source.WHOLE_BYTES, minPartitions)
        return self._make("binaryFiles", _files(options))

    def binaryRecords(self, path: paths.Path, recordLength: int) -> RDD[bytes]:
        size = positive(recordLength, "recordLength")
        options = self._options(path, Source.FIXED, 1)._replace(record_size=size)
        return self._make("binaryRecords", _files(options))
