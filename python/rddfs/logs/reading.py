"""The steps of sc.logFile: lines, perhaps joined; each parsed; those that are entries; a window."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any

from rddfs._engine import report_input
from rddfs.base.protocol import Flag
from rddfs.base.protocol import Step as Kind
from rddfs.compiler import Role
from rddfs.graph import rejects, sources, steps
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function
from rddfs.logs import detection, spellings, text_logs, window, zones
from rddfs.logs.detection import File, family_of
from rddfs.logs.formats import FORMATS
from rddfs.logs.layout import Format, Joining, Layout, Parser

_REASON = "it is no entry in the format of its file"
_WARNING = "lines that are no entries were left out; NAME.rdd/rejects lists them"
_ADVICE_ON_LENGTH = "check that the format fits the first line of each entry"
_ONE_LINE = Joining(lambda line: True, lambda line: True)


class _Described(Function):
    """Tells `explain` of the formats. That bad input is reported by a call is no news there."""

    def __init__(self, function: Callable[..., Any], role: Role, formats: str) -> None:
        super().__init__(function, role)
        self._formats = formats

    @property
    def execution(self) -> str:
        how = super().execution
        if how.endswith(report_input.__name__):
            how = "native"
        return f"{how}; format: {self._formats}"


class _EntryFiles(sources.RecordFiles):
    def __init__(self, options: sources.Options, joining_of: Callable[[str], Joining]) -> None:
        super().__init__(options, _ADVICE_ON_LENGTH)
        self._joining_of = functools.cache(lambda path: joining_of(os.fsdecode(path)))

    def _starts_record(self, path: bytes, before: bytes | None, line: bytes) -> bool:
        return (bool(self._joining_of(path).starts(line.decode(errors="replace")))
                or before is not None and self._ends_record(path, before))

    def _ends_record(self, path: bytes, line: bytes) -> bool:
        return bool(self._joining_of(path).ends(line.decode(errors="replace")))


def _formats_for(format: str | re.Pattern[str] | None) -> list[Format]:
    if format is None:
        return list(FORMATS.values())
    if isinstance(format, str) and format in FORMATS:
        return [FORMATS[format]]
    if isinstance(format, re.Pattern) or isinstance(format, str) and "(?P<" in format:
        return [text_logs.of_pattern(re.compile(format))]
    raise ValueError(f"format is one of {', '.join(FORMATS)}, or a pattern with named groups, "
                     f"not {format!r}")


def _describe(files: Sequence[File], layouts: dict[int, Layout]) -> str:
    names: dict[str, list[str]] = {}
    for number, layout in layouts.items():
        is_spelt = layout.format.name in ("text", "pattern")
        names.setdefault(layout.format.name + (f" with {layout.spelling}" if is_spelt else ""),
                         []).append(files[number].name)
    if len(names) <= 1:
        return "".join(names) or "none yet"
    return ", ".join(f"{format} ({files[0]}{f' and {len(files) - 1} more' if files[1:] else ''})"
                     for format, files in names.items())


def _lenient(parse: Parser) -> Callable[[str], Any]:
    """Gives back a text that is no entry."""
    def attempt(text: str) -> Any:
        try:
            entry = parse(text)
        except (ValueError, OverflowError):
            entry = None
        if entry is not None:
            return entry
        if text.strip():
            report_input(_WARNING, True)
        return text
    return attempt


def _chooser(files: Sequence[File], numbers: dict[int, int]) -> Callable[[str], int]:
    """From a path to the number of its layout. A rotation leaves it the same where it can."""
    families = {family_of(files[file].path): number for file, number in numbers.items()}
    exceptions = {files[file].path: number for file, number in numbers.items()
                  if families[family_of(files[file].path)] != number}
    return lambda path: exceptions[path] if path in exceptions else families.get(family_of(path), 0)


def _join_of(joining: Joining) -> Callable[[Iterator[str]], Iterator[str]]:
    starts = joining.starts
    return joining.join or (
        lambda lines: sources.join_lines(lines, starts, "\n", _ADVICE_ON_LENGTH))


def _pair_joiner(joinings: Sequence[Joining], choose: Callable[[str], int]) -> Callable[..., Any]:
    """For the (path, line) pairs of a partition, which are of one file."""
    starts, joins = tuple(each.starts for each in joinings), tuple(map(_join_of, joinings))

    def by_starts(index: int, pairs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        file: list[Any] = []

        def lines() -> Iterator[str]:
            for path, line in pairs:
                if not file:
                    file.extend((path, choose(path)))
                yield line
        for text in sources.join_lines(lines(), lambda line: starts[file[1]](line), "\n",
                                       _ADVICE_ON_LENGTH):
            yield file[0], text

    def by_joins(index: int, pairs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        for path, group in itertools.groupby(pairs, lambda pair: pair[0]):
            for text in joins[choose(path)](pair[1] for pair in group):
                yield path, text
    return by_joins if any(each.join for each in joinings) else by_starts


def _texts(lines: sources.Files, options: sources.Options, layouts: Sequence[Layout],
           choose: Callable[[str], int], described: str) -> Step:
    """Each entry's lines as one text. `lines` serves if it has these options."""
    joinings = [each.format.joining(each) if each.format.joining else _ONE_LINE for each in layouts]
    if all(each is _ONE_LINE for each in joinings):
        return lines if lines.options == options else sources.Files(options)

    join = _join_of(joinings[0])
    function: Any = (_pair_joiner(joinings, choose) if options.with_path
                     else lambda index, records: join(records))
    return Step(Kind.PARTITIONS, [_EntryFiles(options, lambda path: joinings[choose(path)])],
                [_Described(function, Role.PARTITION, described)])


def _parsed(lines: sources.Files, files: Sequence[File], layouts: dict[int, Layout],
            zone: Callable[[], zones.Zone]) -> Step:
    """An entry for each text that is one, and the others as they are."""
    options, described = lines.options, _describe(files, layouts)
    distinct = list(dict.fromkeys(layouts.values())) or [Layout(FORMATS["access"])]
    parsers = tuple(_lenient(each.format.parser(each, spellings.Calendar(
        zone() if each.spellings else zones.Zone((), (0,)), each.first_day))) for each in distinct)

    if len(distinct) == 1:
        kind = Kind.MAP_VALUES if options.with_path else Kind.MAP
        return Step(kind, [_texts(lines, options, distinct, lambda path: 0, described)],
                    [_Described(parsers[0], Role[kind.name], described)])

    with_path = options.with_path
    choose = _chooser(files, {file: distinct.index(each) for file, each in layouts.items()})
    texts = _texts(lines, options._replace(with_path=True), distinct, choose, described)

    def parse(pair: tuple[str, str]) -> Any:
        parsed = parsers[choose(pair[0])](pair[1])
        return (pair[0], parsed) if with_path else parsed
    return Step(Kind.MAP, [texts], [_Described(parse, Role.MAP, described)])


def _text_or_none(parsed: Any) -> str | None:
    return parsed if isinstance(parsed, str) else None


def _faults(index: int, texts: Iterator[str | None]) -> Iterator[tuple[int, str | None]]:
    """The texts that are no entries, with their places in the partition; and then its length."""
    count = 0
    for count, text in enumerate(texts, 1):
        if text and not text.isspace():
            yield count, text
    yield count, None


def _numbered(faults: Iterator[tuple[int, str | None]],
              files: Iterable[tuple[str, int, bool]]) -> Iterator[tuple[str, int | None, str, str]]:
    """Where lines have been joined, only the number of the first is known."""
    for name, partitions, is_joined in files:
        before = 0
        for _ in range(partitions):
            for place, text in faults:
                if text is None:
                    before += place
                    break
                number = before + place
                yield name, None if is_joined and number > 1 else number, _REASON, text


def _list_rejects(parsed: Step, files: Sequence[File], layouts: dict[int, Layout],
                  with_path: bool) -> Step:
    shapes = [(file.name, file.partitions,
               file.number in layouts and bool(layouts[file.number].format.joining))
              for file in files]
    texts = steps.map(parsed, (lambda pair: _text_or_none(pair[1])) if with_path else _text_or_none)

    # Lowering these would delay every question, for a file that is seldom read.
    faults = Step(Kind.PARTITIONS, [texts], [Function(_faults, None)])
    return Step(Kind.PARTITIONS, [steps.coalesce(faults, 1)],
                [Function(lambda index, records: _numbered(records, shapes), None)])


def entries(options: sources.Options, format: str | re.Pattern[str] | None,
            time_format: str | None, since: window.Bound, until: window.Bound,
            tz: str | tzinfo | None) -> Step:
    options = options._replace(live=True, ends_when_quiet=True)
    formats, zone = _formats_for(format), functools.cache(lambda: zones.of(tz))
    rows = spellings.SPELLINGS if time_format is None else [[time_format]]
    if tz is not None:
        zone()
    if time_format is not None:
        spellings.pattern_of(time_format)

    source = sources.Files(options)
    has_lines = source.partitions > 0
    files = detection.files_of(source)
    layouts = detection.layouts_of(source, files, formats, rows)
    parsed = _parsed(source, files, layouts, zone)
    if has_lines:
        rejects.add_listing(lambda: _list_rejects(parsed, files, layouts, options.with_path))

    found = steps.filter(parsed, (lambda pair: not isinstance(pair[1], str)) if options.with_path
                         else (lambda record: not isinstance(record, str)))
    found.flags |= Flag.LOG_ENTRIES
    return window.restrict(found, since, until, zone, options.with_path)
