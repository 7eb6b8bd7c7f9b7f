"""Works out each file's layout from its first lines. Where that is in doubt, it refuses."""

import collections
import re
import sys
import time
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from rddfs.base.protocol import Message
from rddfs.graph.plan import Step
from rddfs.logs import spellings
from rddfs.logs.layout import Format, Layout, Rows

_SAMPLE_BYTES = 16 << 10
_LONG_SAMPLE_BYTES = 1 << 20  # for a file whose first line is longer than that
_SAMPLE_LINES = 40
_PLACES_SEARCHED = 16  # for a day that cannot be a month
_FILE_FIELDS = 8
_SHOWN = 200
_DAY = timedelta(days=1)
_DISORDER = 7 * _DAY  # how far before a file's first entry a later one may be dated

_HOW_TO_GIVE = ("give a pattern with named groups and the time's format, as in\n"
                '  format=r"(?P<time>\\S+ \\S+) (?P<level>\\w+) (?P<message>.*)", '
                'time_format="%Y-%m-%d %H:%M:%S"')


class UnknownFormat(ValueError):
    pass


class File(NamedTuple):
    number: int
    name: str
    path: str
    modified: int
    partitions: int
    begin: int
    end: int
    is_live: bool
    lines: list[str]  # its first, without the blank ones


def _lines_of(data: bytes, is_cut: bool) -> list[str]:
    lines = data.decode("utf-8-sig", "replace").replace("\r", "\n").split("\n")
    return [line for line in (lines[:-1] if is_cut else lines) if line and not line.isspace()]


def files_of(source: Step, size: int = _SAMPLE_BYTES) -> list[File]:
    fields = source.ask(Message.FIRST_BYTES, source.option, size)
    files = []
    for number, place in enumerate(range(0, len(fields), _FILE_FIELDS)):
        name, path, modified, partitions, begin, end, is_live, data = (
            fields[place:place + _FILE_FIELDS])
        is_cut = len(data) < end - begin
        lines = _lines_of(data, is_cut)
        if data and is_cut and not lines:
            if size < _LONG_SAMPLE_BYTES:
                return files_of(source, _LONG_SAMPLE_BYTES)
            lines = _lines_of(data, False)
        files.append(File(number, name.decode(errors="surrogateescape"),
                          path.decode(errors="surrogateescape"), modified, partitions, begin, end,
                          bool(is_live), lines))
    return files


def _show(file: File, line: str) -> str:
    return f"\n  in {file.name}: {line[:_SHOWN]}{'...' if len(line) > _SHOWN else ''}\n"


def _fit(file: File, formats: Sequence[Format], rows: Rows) -> Layout:
    for each in formats:
        if found := each.fit(file.lines[:_SAMPLE_LINES], rows):
            return Layout(each, *found)

    names = [each.name for each in formats]
    what = ("format= and time_format= do not fit" if names == ["pattern"]
            else f"the format {names[0]} does not fit" if len(names) == 1
            else f"none of the formats {', '.join(names)} fits")
    raise UnknownFormat(f"{what} this file, whose first line is{_show(file, file.lines[0])}"
                        f"Leave the file out if it is no log, or {_HOW_TO_GIVE}")


def _narrow(source: Step, file: File, layout: Layout) -> Layout:
    """Looks further into a file for a date that can be read in only one way."""
    lines = list(file.lines)
    step = max((file.end - file.begin) // _PLACES_SEARCHED, _SAMPLE_BYTES)
    for offset in range(file.end - _SAMPLE_BYTES, file.begin - _SAMPLE_BYTES, -step):
        (data,) = source.ask(Message.READ, source.option, file.number, max(offset, file.begin),
                             _SAMPLE_BYTES)
        lines += _lines_of(data, False)[1:]
    found = layout.format.fit(lines, [layout.spellings])
    return layout._replace(spellings=found[0]) if found else layout


def _refuse_dates(file: File, layout: Layout) -> UnknownFormat:
    pattern = re.compile(spellings.pattern_of(layout.spellings[0]))
    line = next(filter(pattern.search, file.lines), file.lines[0])
    choices = " or ".join(f'time_format="{spelling}"' for spelling in layout.spellings)
    return UnknownFormat(f"this file's dates can be read in more than one way{_show(file, line)}"
                         f"Say which with {choices}")


def family_of(path: str) -> str:
    """The same for the files of one rotation."""
    return re.sub(r"[-._]?[0-9]+|\.(?:gz|zst|xz|bz2|lz4)$", "", path)


def _settle_dates(source: Step, files: Sequence[File], layouts: dict[int, Layout]) -> None:
    """A file's dates are spelt as those of another in its rotation, if that leaves no doubt."""
    settled: dict[str, set[str]] = collections.defaultdict(set)
    for file in reversed(files):
        layout = layouts[file.number]
        known = settled[family_of(file.path)]
        if len(layout.spellings) > 1 and not known & set(layout.spellings):
            layout = layouts[file.number] = _narrow(source, file, layout)
        if len(layout.spellings) == 1:
            known.add(layout.spelling)

    for file in files:
        layout = layouts[file.number]
        if len(layout.spellings) > 1:
            suited = settled[family_of(file.path)] & set(layout.spellings)
            if len(suited) != 1:
                raise _refuse_dates(file, layout)
            layouts[file.number] = layout._replace(spellings=tuple(suited))


def _year_before(day: date) -> date:
    return date(day.year - 1, day.month, 1) + (day.day - 1) * _DAY


def _span_of(file: File, layout: Layout) -> tuple[date, date]:
    """The days between which its entries lie, given that they are not later than the file is."""
    last = date(*time.gmtime(file.modified)[:3]) + _DAY  # in any zone
    pattern = re.compile(spellings.pattern_of(layout.spelling))
    sampled = [*file.lines[:-1:len(file.lines) // _SAMPLE_LINES + 1], file.lines[-1]]
    found = map(spellings.month_and_day, filter(None, map(pattern.search, sampled)))
    days = [date(last.year - ((month, day) > (last.month, last.day)), month, 1) + (day - 1) * _DAY
            for month, day in found if month]
    if any(later < earlier - 8 * _DISORDER for earlier, later in zip(days, days[1:])):
        print(f"rddfs: warning: the dates in {file.name} have no year and go back by months; all "
              "were put in the year before the file was last changed", file=sys.stderr)
    return min(days, default=last) - _DISORDER, last


def _first_day(first: date, last: date) -> date | None:
    """Of twelve months that cover these days. It is in the parser's key, so it seldom moves."""
    starts = (date(last.year - (month > last.month), month, 1) for month in (1, 7, 4, 10))
    return next((start for start in starts if start <= first), None)


def _settle_years(files: Sequence[File], layouts: dict[int, Layout]) -> None:
    spans = {file.number: _span_of(file, layouts[file.number]) for file in files
             if any(not spellings.has_year(each) for each in layouts[file.number].spellings)}
    if not spans:
        return
    firsts, lasts = zip(*spans.values())
    common = _first_day(min(firsts), max(lasts))
    for number, (first, last) in spans.items():
        layouts[number] = layouts[number]._replace(
            first_day=common or _first_day(first, last) or _year_before(last + _DAY))


def layouts_of(source: Step, files: Sequence[File], formats: Sequence[Format],
               rows: Rows) -> dict[int, Layout]:
    """By the files' numbers. One that has no line yet has none."""
    for file in files:
        if not file.is_live:
            raise UnknownFormat(f"{file.name} is damaged, or is an archive, whose members may each "
                                "have a format and a year of their own; leave it out or unpack it")
    files = [file for file in files if file.lines]
    layouts = {file.number: _fit(file, formats, rows) for file in files}
    _settle_dates(source, files, layouts)
    _settle_years(files, layouts)
    return layouts
