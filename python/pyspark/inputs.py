"""The methods of SparkContext that make RDDs."""

from __future__ import annotations

import itertools
import json
import operator
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

from pyspark import paths, urls
from pyspark.operations.base import U, positive
from pyspark.operations.joining import union_of
from pyspark.rdd import RDD
from rddfs.runtime import sources, steps
from rddfs.runtime.plan import Dataset, Literal, Step
from rddfs.runtime.protocol import Source

if TYPE_CHECKING:
    from pyspark.context import SparkContext

_MOST_BATCH_RECORDS = 1024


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


class Inputs:
    defaultParallelism: int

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
        return sources.Options(where, format, least, sources.canonical_encoding(encoding))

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

    def rdd(self, name: str) -> RDD[Any]:
        """The dataset of the script ctl/NAME.py."""
        if not isinstance(name, str):
            raise TypeError(f"sc.rdd takes a dataset's name, not {type(name).__name__}")
        # A step of our own, so that persisting it leaves the other script's alone.
        return self._make("", steps.union([Dataset(name)]))

    def textFile(self, name: paths.Path, minPartitions: int | None = None, use_unicode: bool = True,
                 *, encoding: str = "utf-8",
                 record_start: str | re.Pattern[str] | None = None) -> RDD[str]:
        format = Source.LINES if use_unicode else Source.BYTE_LINES
        options = self._options(name, format, minPartitions, encoding)
        if record_start is None:
            step: Step = _files(options)
        else:
            options = options._replace(path=paths.local(name))
            step = sources.multiline_records(options, record_start)
        return self._make("textFile", step).setName(options.path)

    def csvFile(self, path: paths.Path, *, header: bool = True, sep: str | None = None,
                skip: int | None = None, encoding: str = "utf-8") -> RDD[Any]:
        """A dict of strings for each row, or a list without a header."""
        if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n\0'):
            raise ValueError(f"sep must be one character, and no quote or line end, not {sep!r}")
        if skip is not None and operator.index(skip) < 0:
            raise ValueError(f"skip is a number of lines, and cannot be {skip}")
        options = self._options(path, Source.CSV, encoding=encoding)
        options = options._replace(header=bool(header), separator=sep or "", skip=skip)
        return self._make("csvFile", _files(options))

    def jsonFile(self, path: paths.Path, *, encoding: str = "utf-8") -> RDD[Any]:
        lines = _files(self._options(path, Source.JSON_LINES, encoding=encoding))
        return self._make("jsonFile", steps.map(lines, json.loads))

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
