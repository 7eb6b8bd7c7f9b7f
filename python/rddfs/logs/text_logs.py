"""The logs whose entries may go on over several lines: the format `text`, and a user's pattern."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from rddfs.logs import spellings
from rddfs.logs.layout import Entry, Format, Joining, Layout, Parser, Rows, most_match
from rddfs.logs.spellings import Calendar

LEVELS = ("INFO|ERROR|WARN(?:ING)?|DEBUG\\d?|TRACE\\d?|NOTICE|FATAL|CRIT(?:ICAL)?|SEVERE|ALERT"
          "|EMERG(?:ENCY)?|PANIC|ERR|FINE(?:R|ST)?|VERBOSE|SUCCESS|INF|WRN|DBG|FTL")
# These are ordinary words too, and count only as PostgreSQL and MySQL write them.
_DATABASE_LEVELS = (r"(?:LOG|DETAIL|HINT|STATEMENT|CONTEXT)(?=:  )"
                    r"|(?<=\[)(?:Note|System)(?=\])")
_LETTERS = {"D": "DEBUG", "I": "INFO", "W": "WARNING", "E": "ERROR", "F": "FATAL"}

# What may stand before the time, from the narrowest on. Each has the two groups.
_LEADS = [r"(?P<early>)(?P<lead>)[\[(<]?",
          rf"[\[(<]?(?P<early>(?i:{LEVELS})|[DIWEF](?=\d|, \[|$))(?P<lead>)[\])>]?[\s:|,\[-]*",
          r"(?P<early>)(?P<lead>\S.{0,79}?)[\s\[(<]*"]
_LEVEL_LEAD = 1

_GAP = r"[\])>]?(?:[ \t]*(?:[:|,]|-+(?=\s|$))|-(?=[A-Za-z]))?[ \t]*"

# A level in capitals may follow a few words, such as a thread's name. Any other must be marked.
_MARKED = (r"\b(?=[A-Z]+\d?\b)|(?<=[\[<:.=])(?=\w+ ?[\]>])|(?<=level=)|(?<=\t)(?=\w+\t)"
           r"|(?<= )(?=\w+: )")
_LEVEL = (r"(?P<before>(?:\S+[ \t]+){0,5}?(?:\[?[\w.]+[:.])??)(?:level=)?[\[(<]? ?"
          rf"(?P<level>(?:{_MARKED})(?i:{LEVELS})\b|{_DATABASE_LEVELS})(?: +(?=[\]>]))?{_GAP}")
_NO_LEVEL = "(?P<before>)(?P<level>)"

_LATEST_FIRST_ENTRY = 20  # lines


def _without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text) if "\x1b" in text else text


class _Shape(NamedTuple):
    lead: int
    has_late_level: bool  # In a log that has none, ERROR is a word of the message.


def _lead_for(spelling: str, lines: Sequence[str]) -> tuple[int, int]:
    """How many of the lines start an entry, and with which of the leads."""
    time = re.compile(spellings.pattern_of(spelling))
    leads = [line[:found.start()] if (found := time.search(line, 0, 130)) else None
             for line in lines]
    timed = [lead for lead in leads if lead is not None and not lead[:1].isspace()]
    if not timed or all(lead is None for lead in leads[:_LATEST_FIRST_ENTRY]):
        return 0, 0

    for number, pattern in enumerate(_LEADS):
        count = sum(map(bool, map(re.compile(pattern).fullmatch, timed)))
        if 2 * count > len(timed) or 2 * count == len(timed) and re.fullmatch(pattern, timed[0]):
            # With any text before it, a time is as likely to be mentioned in passing.
            is_loose = number == len(_LEADS) - 1 and 3 * count < sum(
                not line[:1].isspace() for line in lines)
            is_number = spelling == spellings.SECONDS and number > 0
            return (0, 0) if is_loose or is_number else (count, number)
    return 0, 0


def fit(lines: Sequence[str], rows: Rows) -> tuple[tuple[str, ...], Any] | None:
    lines = list(map(_without_colours, lines))
    found: list[tuple[bool, int, int, tuple[str, ...], int]] = []
    for row in rows:
        count, best = spellings.best_of(row, lambda spelling: _lead_for(spelling, lines)[0])
        if not count:
            continue
        lead = _lead_for(best[0], lines)[1]
        found.append((lead == len(_LEADS) - 1, -count, len(found), best, lead))
        if not found[-1][0] and (2 * count > len(lines) or re.match(
                _LEADS[lead] + spellings.pattern_of(best[0]), lines[0])):
            break  # Compiling every pattern would take longer than most questions.
    if not found:
        return None

    *_, best, lead = min(found)
    rests = [line[match.end():] for line in lines
             if (match := re.match(_LEADS[lead] + spellings.pattern_of(best[0]), line))]
    return best, _Shape(lead, lead != _LEVEL_LEAD and most_match(_GAP + _LEVEL, rests))


def _start_of(layout: Layout) -> str:
    return _LEADS[int(layout.detail.lead)] + spellings.pattern_of(layout.spelling)


def parser(layout: Layout, calendar: Calendar) -> Parser:
    level = f"(?:{_LEVEL})?" if layout.detail.has_late_level else _NO_LEVEL
    pattern = re.compile(_start_of(layout) + _GAP + level + "(?P<message>(?s:.*))", re.ASCII)
    read = spellings.reader(layout.spelling, calendar)

    def parse(text: str) -> Entry | None:
        match = pattern.match(_without_colours(text))
        if not match:
            return None
        level, message = match["early"] or match["level"] or None, match["message"].rstrip()
        if before := match["before"]:
            message = (before[1:] + " " if before[0] == "[" and "]" not in before
                       else before) + message
        if lead := match["lead"]:
            message = lead + " " + message
        if level and len(level) == 1:
            level = _LETTERS[level]
        return {"time": read(match), "level": level, "message": message}
    return parse


def joining(layout: Layout) -> Joining:
    start = re.compile(_start_of(layout), re.ASCII)
    return Joining(lambda line: start.match(_without_colours(line)))


def of_pattern(pattern: re.Pattern[str]) -> Format:
    """Its groups are the fields. Without one named `message`, that is the rest of the line."""
    if "time" not in pattern.groupindex:
        raise ValueError("the pattern in format= needs a group for the time, (?P<time>...)")
    has_message = "message" in pattern.groupindex

    def fit_pattern(lines: Sequence[str], rows: Rows) -> tuple[tuple[str, ...], Any] | None:
        times = [match["time"] for match in map(pattern.match, lines) if match]
        found = spellings.of_fields(times, rows)
        return (found, None) if found else None

    def pattern_parser(layout: Layout, calendar: Calendar) -> Parser:
        read = spellings.text_reader(layout.spelling, calendar)

        def parse(text: str) -> Entry | None:
            line, line_feed, more = text.partition("\n")
            match = pattern.match(line)
            time = read(match["time"]) if match else None
            if not match or time is None:
                return None
            entry: Entry = match.groupdict()
            message = match["message"] or "" if has_message else line[match.end():].lstrip()
            entry["time"] = time
            entry["message"] = (message + line_feed + more).rstrip() if line_feed else message
            return entry
        return parse
    return Format("pattern", fit_pattern, pattern_parser, lambda layout: Joining(pattern.match))
