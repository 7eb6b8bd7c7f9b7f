"""The ways in which logs spell a time, each written as a format of strptime().

Unlike there, seconds may go on with a fraction, AM or PM and a zone without the format saying so,
and the space before the hour may be a T.
"""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

from rddfs.logs import zones

ISO = "%Y-%m-%d %H:%M:%S"
SYSLOG = "%b %d %H:%M:%S"
SECONDS = "%s"  # since 1970; or milliseconds, microseconds or nanoseconds, by their number

# Of those that can be taken for each other, all stand in one row. The commonest come first, except
# that one which starts as another does comes before it.
SPELLINGS: Sequence[Sequence[str]] = [
    [ISO],
    ["%Y/%m/%d %H:%M:%S"],  # Go, nginx
    ["%a %b %d %H:%M:%S %Y"],  # Apache, date(1)
    ["%d/%b/%Y:%H:%M:%S"],
    ["%d/%b/%Y %H:%M:%S"],  # Django
    ["%d-%b-%Y %H:%M:%S"],  # Tomcat, PHP, BIND
    ["%d %b %Y %H:%M:%S"],  # Redis, mail
    ["%b %d, %Y %H:%M:%S"],  # java.util.logging
    ["%b %d %Y %H:%M:%S"],
    ["%b %d %H:%M:%S %Y"],
    [SYSLOG],
    ["%d.%m.%Y %H:%M:%S"],
    ["%Y.%m.%d %H:%M:%S"],
    ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"],
    ["%d-%m-%Y %H:%M:%S", "%m-%d-%Y %H:%M:%S"],
    ["%y/%m/%d %H:%M:%S", "%d/%m/%y %H:%M:%S", "%m/%d/%y %H:%M:%S"],
    ["%y-%m-%d %H:%M:%S", "%d-%m-%y %H:%M:%S", "%m-%d-%y %H:%M:%S"],
    ["%Y%m%d %H:%M:%S"],
    ["%Y%m%d %H%M%S"],
    ["%y%m%d %H:%M:%S"],  # MySQL
    ["%y%m%d %H%M%S"],  # Hadoop
    ["%m%d %H:%M:%S"],  # glog, Kubernetes
    [SECONDS],
]

_MONTHS = {name: number for number, name in
           enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}
_MONTH_NAME = "(?P<month>(?:[JFMASOND][A-Za-z][A-Za-z]|[jfmasond][a-z][a-z]))[a-z]{0,6}"
_FRACTION = r"(?P<fraction>\d{1,9})"
_HALF = "(?P<half>[AP]M|[ap]m)"
_ZONE = f"(?P<zone>{zones.ZONE_PATTERN})"
_GROUPS = "year month day hour minute second fraction half zone".split()

# What each directive matches, and what it does if it stands next to another.
_DIRECTIVES = {
    "Y": (r"(?P<year>(?:19|20)\d\d)",) * 2,
    "y": (r"(?P<year>\d\d)",) * 2,
    "m": ("(?P<month>1[0-2]|0?[1-9])", "(?P<month>1[0-2]|0[1-9])"),
    "d": (r"(?P<day>3[01]|[12]\d|0?[1-9])", r"(?P<day>3[01]|[12]\d|0[1-9])"),
    **dict.fromkeys("HI", (r"(?P<hour>[012]?\d)", r"(?P<hour>[012]\d)")),
    "M": (r"(?P<minute>[0-5]?\d)", r"(?P<minute>[0-5]\d)"),
    "S": (r"(?P<second>[0-6]?\d)", r"(?P<second>[0-6]\d)"),
    **dict.fromkeys("bB", (_MONTH_NAME,) * 2),
    **dict.fromkeys("aA", ("[A-Za-z]{3,9}",) * 2),
    **dict.fromkeys("zZ", (_ZONE,) * 2),
    "f": (_FRACTION,) * 2,
    "p": (_HALF,) * 2,
    "%": ("%",) * 2,
}
_NUMBERS = {"%" + letter for letter in "YymdHIMS"}


class Calendar(NamedTuple):
    """What it takes to complete a time that leaves something out."""

    zone: zones.Zone
    first_day: date | None = None  # of the twelve months in which times without a year lie


def has_year(spelling: str) -> bool:
    return any(directive in spelling for directive in ("%Y", "%y", SECONDS))


def _piece_pattern(before: str, piece: str, after: str, spelling: str) -> str:
    if piece.isspace():
        if after in ("%z", "%Z"):
            return ""  # which the zone has in it
        return "(?:T|_|,? +)" if after == "%H" else " +"
    if piece[0] != "%":
        return re.escape(piece)
    if piece[1:] not in _DIRECTIVES:
        raise ValueError(f"time_format={spelling!r} has {piece}, which is not among "
                         + " ".join("%" + letter for letter in [*_DIRECTIVES, "s"]))

    pattern = _DIRECTIVES[piece[1:]][before in _NUMBERS or after in _NUMBERS]
    if piece == "%S" and "%f" not in spelling:
        pattern += f"(?:[.,:]{_FRACTION})?"
    if piece in ("%S", "%f") and (piece == "%f" or "%f" not in spelling):
        pattern += "" if "%p" in spelling else rf"(?: ?{_HALF}\b)?"
        pattern += "" if "%z" in spelling.lower() else f"{_ZONE}?"
    return pattern


@functools.cache
def pattern_of(spelling: str) -> str:
    """It has each of the groups that reader() looks at."""
    if spelling == SECONDS:
        return r"(?<![\d.])(?P<second>[12]\d{9}(?:\d{3}){0,3})(?:\.(?P<fraction>\d{1,9}))?(?!\d)"

    pieces = ["", *re.findall(r"\s+|%.?|.", spelling, re.DOTALL), ""]
    pattern = "".join(_piece_pattern(before, piece, after, spelling)
                      for before, piece, after in zip(pieces, pieces[1:], pieces[2:]))
    if "<month>" not in pattern or "<day>" not in pattern:
        raise ValueError(f"time_format={spelling!r} must have a month and a day")
    absent = "".join(f"(?P<{name}>)" for name in _GROUPS if f"<{name}>" not in pattern)
    return rf"(?<!\d){pattern}(?!\d){absent}"


def _microseconds(fraction: str | None) -> int:
    if not fraction:
        return 0
    return int(fraction) * 1000 if len(fraction) == 3 else int((fraction + "00000")[:6])


def counter(calendar: Calendar) -> Callable[[int], datetime]:
    """For a whole number of seconds since 1970, or of a thousandth of the unit before."""
    convert = zones.converter(calendar.zone)

    def read(count: int) -> datetime:
        if count < 10**11:
            return convert(count * 1_000_000)
        if count < 10**14:
            return convert(count * 1000)
        return convert(count if count < 10**17 else count // 1000)
    return read


def _seconds_reader(calendar: Calendar) -> Callable[[re.Match[str]], datetime]:
    count = counter(calendar)

    def read(match: re.Match[str]) -> datetime:
        whole, fraction = match["second"], match["fraction"]
        if fraction and len(whole) == 10:
            return count(int(whole) * 1_000_000 + _microseconds(fraction))
        return count(int(whole))
    return read


def _year_reader(spelling: str, first: date | None) -> Callable[[str, int, int], int]:
    if "%Y" in spelling:
        return lambda written, month, day: int(written)
    if "%y" in spelling:
        return lambda written, month, day: int(written) + (2000 if written < "69" else 1900)
    year, start = (first.year, first.month * 32 + first.day) if first else (0, 0)  # 0 is refused
    return lambda written, month, day: year + 1 if month * 32 + day < start else year


def reader(spelling: str, calendar: Calendar) -> Callable[[re.Match[str]], datetime]:
    """For a match that pattern_of() is part of. A date that does not exist is a ValueError."""
    if spelling == SECONDS:
        return _seconds_reader(calendar)

    place, year_of = zones.placer(calendar.zone), _year_reader(spelling, calendar.first_day)
    month_of: Callable[[str], int] = int
    if "%m" not in spelling:
        month_of = _month_named

    def read(match: re.Match[str]) -> datetime:
        month, day, hour = month_of(match["month"]), int(match["day"]), int(match["hour"] or "0")
        if half := match["half"]:
            hour = hour % 12 + (12 if half in "PM pm" else 0)
        shown = datetime(year_of(match["year"], month, day), month, day, hour,
                         int(match["minute"] or "0"), min(int(match["second"] or "0"), 59),
                         _microseconds(match["fraction"]))
        return place(shown, match["zone"])
    return read


def _month_named(name: str) -> int:
    return _MONTHS.get(name.lower(), 0)


def text_reader(spelling: str, calendar: Calendar) -> Callable[[Any], datetime | None]:
    """For a field that holds a time and nothing else."""
    whole, read = re.compile(pattern_of(spelling), re.ASCII), reader(spelling, calendar)

    def read_text(value: Any) -> datetime | None:
        match = whole.fullmatch(value) if isinstance(value, str) else None
        return read(match) if match else None

    if spelling != SECONDS:
        return read_text
    count = counter(calendar)

    def read_number(value: Any) -> datetime | None:
        if isinstance(value, float):
            return count(round(value * 1e6) if value < 1e11 else round(value))
        return count(value) if isinstance(value, int) else read_text(value)
    return read_number


def month_and_day(match: re.Match[str]) -> tuple[int, int]:
    month = match["month"]
    return int(month) if month.isdigit() else _month_named(month), int(match["day"])


def best_of(row: Sequence[str], score: Callable[[str], int]) -> tuple[int, tuple[str, ...]]:
    """The highest score in a row of SPELLINGS, and those that have it."""
    scores = {spelling: score(spelling) for spelling in row}
    best = max(scores.values())
    return best, tuple(spelling for spelling in row if scores[spelling] == best)


def of_fields(values: Iterable[Any], rows: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The spellings that suit most of these fields, which are several only if they are alike."""
    texts = [str(value) for value in values]
    for row in [[SECONDS]] if rows is SPELLINGS and texts and texts[0][:10].isdigit() else rows:
        count, best = best_of(row, lambda spelling: sum(
            map(bool, map(re.compile(pattern_of(spelling)).fullmatch, texts))))
        if count and 2 * count >= len(texts):
            return best
    return ()
