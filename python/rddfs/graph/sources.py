"""Steps that read input files."""

import codecs
import functools
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, AnyStr, NamedTuple

from rddfs.base import protocol, wire
from rddfs.base.protocol import Message, Source
from rddfs.graph import steps
from rddfs.graph.plan import Step

MOST_RECORD_BYTES = 256 << 20

_ASCII = bytes(range(128))
_TOO_LONG = f"a record is longer than {MOST_RECORD_BYTES >> 20} MiB"
_FILE_FIELDS = 5
_FIRST_LOOK_BACK = 4 << 10


class Options(NamedTuple):
    """struct source_options of reader/source_options.h."""

    path: str
    format: Source
    min_partitions: int
    encoding: str = "utf-8"
    record_size: int = 0
    line_separator: str = ""
    names: tuple[str, ...] = ()
    with_path: bool = False
    live: bool = False
    ends_when_quiet: bool = False
    skip_bad_lines: bool = False
    skip_damaged_files: bool = False
    lists_rejects: bool = False
    header: bool = False
    separator: str = ""
    skip: int | None = None
    quote: str | None = None
    escape: str | None = None
    comment: str | None = None

    def fields(self) -> list[int | str | bytes]:
        quote = '"' if self.quote is None else self.quote
        escape = "" if self.escape == quote else self.escape  # how Spark says "doubled quotes"
        return [
            self.path, self.format, self.min_partitions, self.encoding,
            _is_splittable(self.encoding), self.record_size, self.line_separator,
            wire.pack(self.names), self.with_path, self.live, self.ends_when_quiet,
            self.skip_bad_lines, self.skip_damaged_files, self.lists_rejects, self.header,
            self.separator, 0 if self.skip is None else self.skip + 1,
            self.quote is not None or self.escape is not None, ord(quote or "\0"),
            ord(escape or "\0"), self.comment is not None, self.comment or ""]


# Those that the script has used and that may skip something, in order.
lenient_inputs: dict[Options, None] = {}


def canonical_encoding(name: str) -> str:
    "".encode(name)  # Refuses unknown codecs, and those that are not for text.
    canonical = codecs.lookup(name).name
    return "utf-8" if canonical == "utf-8-sig" else canonical


@functools.cache
def _is_splittable(encoding: str) -> bool:
    """Whether it is UTF-8, or ASCII with one byte for every other character too."""
    if encoding == "utf-8":
        return True
    decoder = codecs.getincrementaldecoder(encoding)
    try:
        characters = [decoder("replace").decode(bytes([byte])) for byte in range(256)]
    except UnicodeError:
        return False
    return all(characters) and "".join(characters).startswith(_ASCII.decode())


class Files(Step):
    def __init__(self, options: Options) -> None:
        super().__init__(protocol.Step.FILES)
        self.options = options

    def _count_partitions(self) -> int:
        self.option, count = self.ask(Message.SOURCE, *self.options.fields())
        lenient = self.options.skip_bad_lines or self.options.skip_damaged_files
        if lenient and count and not self.options.lists_rejects:
            lenient_inputs[self.options._replace(with_path=False)] = None
        return int(count)


class _InputFile(io.RawIOBase):
    """One of a source's files as the engine has it, whatever has become of it since."""

    def __init__(self, source: Step, number: int, offset: int, end: int) -> None:
        self._source, self._number, self._offset, self._end = source, number, offset, end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        (data,) = self._source.ask(Message.READ, self._source.option, self._number, self._offset,
                                   min(len(buffer), self._end - self._offset))
        buffer[:len(data)] = data
        self._offset += len(data)
        return len(data)


class RecordFiles(Files):
    """Lines, in splits that have been moved to where records start."""

    def __init__(self, options: Options, advice: str) -> None:
        """`advice` is for a record that is too long."""
        super().__init__(options)
        self._advice = advice

    def _starts_record(self, path: bytes, before: bytes | None, line: bytes) -> bool:
        """`before` is the line before it, if that has been read."""
        raise NotImplementedError

    def _count_partitions(self) -> int:
        count = super()._count_partitions()
        fields = iter(self.ask(Message.SPLIT_OFFSETS, self.option))
        moved = []
        for number in fields:
            path, begin, end, may_grow, cuts = itertools.islice(fields, _FILE_FIELDS)
            if may_grow:
                end = self._last_start(number, path, begin, end)
            moved.append(number)
            found = 0
            for offset in itertools.islice(fields, cuts):
                # One record may span many splits, and is searched through once.
                if offset > found:
                    found = next(self._starts(number, path, offset, end), end)
                moved.append(found)
            moved.append(end)
        if moved:
            self.ask(Message.MOVE_SPLITS, self.option, *moved)
        return count

    def _lines(self, number: int, offset: int, end: int) -> Iterator[tuple[int, bytes]]:
        # Latin-1 keeps a character for each byte, while Python finds the three kinds of line end.
        with io.TextIOWrapper(io.BufferedReader(_InputFile(self, number, offset, end)), "latin-1",
                              newline="") as file:
            while offset < end:
                line = file.readline(MOST_RECORD_BYTES + 1)
                yield offset, line.rstrip("\r\n").encode("latin-1")
                offset += len(line)

    def _starts(self, number: int, path: bytes, first: int, end: int) -> Iterator[int]:
        before = None
        for offset, line in self._lines(number, first, end):
            if offset - first > MOST_RECORD_BYTES:
                raise ValueError(f"{os.fsdecode(path)}: {_TOO_LONG}; {self._advice}")
            if self._starts_record(path, before, line):
                yield offset
            before = line

    def _last_start(self, number: int, path: bytes, begin: int, end: int) -> int:
        """The last record of a live file is open: more lines may yet join it."""
        size = _FIRST_LOOK_BACK
        while size <= MOST_RECORD_BYTES:
            first = max(begin, end - size)
            lines = list(self._lines(number, first, end))[first > begin:]  # without a line's rest
            if lines and self._ends_record(path, lines[-1][1]):
                return end
            starts = [offset for (_, before), (offset, line) in itertools.pairwise(lines)
                      if self._starts_record(path, before, line)]
            if starts or first == begin:
                return max(starts, default=begin)
            size *= 4
        return end  # Its reader will say that it is too long.

    def _ends_record(self, path: bytes, line: bytes) -> bool:
        """Whether no line can join the record that this one is in."""
        return False


class _PatternFiles(RecordFiles):
    def __init__(self, options: Options, start: re.Pattern[Any]) -> None:
        super().__init__(options, _advice_on(start))
        self._start = start

    def _starts_record(self, path: bytes, before: bytes | None, line: bytes) -> bool:
        if isinstance(self._start.pattern, bytes):
            return bool(self._start.match(line))
        return bool(self._start.match(line.decode(self.options.encoding, "replace")))


def _advice_on(start: re.Pattern[Any]) -> str:
    return f"check that record_start={start.pattern!r} matches the first line of each"


def join_lines(lines: Iterator[AnyStr], starts: Callable[[AnyStr], Any], newline: AnyStr,
               advice: str) -> Iterator[AnyStr]:
    record: list[AnyStr] = []
    size = 0
    for line in lines:
        if record and starts(line):
            yield newline.join(record)
            record, size = [], 0
        record.append(line)
        size += len(line) + 1
        if size > MOST_RECORD_BYTES + 1:
            raise ValueError(f"{_TOO_LONG}; {advice}")
    if record:
        yield newline.join(record)


def _join_lines_by_path(lines: Iterator[tuple[str, AnyStr]], start: re.Pattern[AnyStr],
                        newline: AnyStr, advice: str) -> Iterator[tuple[str, AnyStr]]:
    for path, pairs in itertools.groupby(lines, lambda pair: pair[0]):
        for record in join_lines((line for _, line in pairs), start.match, newline, advice):
            yield path, record


def multiline_records(options: Options, record_start: str | bytes | re.Pattern[Any]) -> Step:
    """Each line that matches `record_start`, joined with the lines that follow it."""
    start: re.Pattern[Any] = re.compile(record_start)
    newline: Any = "\n"
    if options.format == Source.BYTE_LINES:
        newline = b"\n"
        if isinstance(start.pattern, str):
            start = re.compile(start.pattern.encode(options.encoding), start.flags & ~re.UNICODE)
    elif isinstance(start.pattern, bytes):
        raise TypeError("record_start must be text, unless use_unicode is False")
    lines, advice = _PatternFiles(options, start), _advice_on(start)
    if options.with_path:
        return steps.whole(lines, lambda pairs: _join_lines_by_path(pairs, start, newline, advice))
    return steps.whole(lines, lambda records: join_lines(records, start.match, newline, advice))
