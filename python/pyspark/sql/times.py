"""Dates and timestamps in text, as Spark's readers and writers have them."""

import datetime
import re
from collections.abc import Callable

from pyspark.jvm import NeedsSpark
from pyspark.sql import values
from pyspark.sql.stub import Options

_LETTERS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "m": "%M", "ss": "%S",
    "s": "%S", "a": "%p", "SSS": "%f", "SSSSSS": "%f", "X": "%z", "XX": "%z", "XXX": "%z",
    "Z": "%z"}
_PATTERN_PART = re.compile(r"'([^']*)'|(([A-Za-z\[\]])\3*)|(.)")
_MOMENT = re.compile(r"\s*(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)"
                     r"(?:\.(\d*))?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?)?)?)?)?\s*", re.ASCII)


def _strptime_format(pattern: str) -> str:
    def translate(part: re.Match[str]) -> str:
        if part[2] and part[2] not in _LETTERS:
            raise NeedsSpark(f"DataFrameReader's time format {part[2]}")
        return _LETTERS[part[2]] if part[2] else (part[4] or part[1] or "'").replace("%", "%%")

    return _PATTERN_PART.sub(translate, pattern)


def _parse_moment(text: str) -> datetime.datetime:
    if not (match := _MOMENT.fullmatch(text)):
        raise ValueError(text)

    year, month, day, hour, minute, second, fraction, zone = match.groups()
    offset = "+00" if zone in ("Z", "UTC") else zone or ""
    return datetime.datetime.fromisoformat(
        f"{year}-{month or 1:0>2}-{day or 1:0>2}T{hour or 0:0>2}:{minute or 0:0>2}:"
        f"{second or 0:0>2}.{(fraction or '')[:6]:0<6}{offset}")


def _parser(pattern: str) -> Callable[[str], datetime.datetime]:
    if not pattern:
        return _parse_moment
    format = _strptime_format(pattern)

    def parse(text: str) -> datetime.datetime:
        moment = datetime.datetime.strptime(text, format)
        if "%y" in format:  # whose years are to Java all of this century
            return moment.replace(year=2000 + moment.year % 100)
        return moment

    return parse


def date_parser(options: Options) -> Callable[[str], datetime.date]:
    parse = _parser(options.text("dateFormat"))
    return lambda text: parse(text).date()


def timestamp_parser(options: Options) -> Callable[[str], datetime.datetime]:
    parse = _parser(options.text("timestampFormat"))
    return lambda text: values.as_local(parse(text))


def timestamp_text(moment: datetime.datetime, has_zone: bool) -> str:
    text = (moment.astimezone() if has_zone else moment).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")
