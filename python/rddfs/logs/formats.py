"""The formats that sc.logFile knows.

To add one, write a function that tells it by a file's first lines and one that makes its parser,
and give them a row in FORMATS. A parser is lowered like a script's function, so keep to what
docs/native.md lists.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

from rddfs.logs import spellings, text_logs
from rddfs.logs.layout import Entry, Format, Joining, Layout, Parser, Rows, most_match
from rddfs.logs.spellings import ISO, SYSLOG, Calendar

Fit = tuple[tuple[str, ...], Any] | None

# syslog's severities, from 0 on.
_SEVERITIES = ("EMERGENCY", "ALERT", "CRITICAL", "ERROR", "WARNING", "NOTICE", "INFO", "DEBUG")


# access: Apache's and nginx's common and combined logs

_QUOTED = r'"([^"\\]*(?:\\.[^"\\]*)*)"'
_ACCESS = re.compile(rf"([^ ]+) [^ ]+ (.+?) (\[\d\d/.{{23}}\] ){_QUOTED} (\d+) (\d+|-)"
                     rf"(?: {_QUOTED} {_QUOTED})?( .*|$)", re.ASCII)


def _fit_access(lines: Sequence[str], rows: Rows) -> Fit:
    return ((), None) if most_match(_ACCESS, lines) else None


def _parse_access(line: str) -> Entry | None:
    try:  # This is quicker than the pattern, and does for most lines of a combined log.
        try:
            start, request, numbers, referrer, gap, agent, extra = line.split('"')
        except ValueError:
            start, request, numbers, referrer, gap, agent, extra = line.split('"', 6)
        host, _, user, _, _, _ = start.split(" ")
        method, url, _ = request.split(" ")
        _, status, size, _ = numbers.split(" ")
        when, is_usual = start[-29:], gap == " " and not agent.endswith("\\")
    except ValueError:
        is_usual = False

    if not is_usual:
        match = _ACCESS.match(line)
        if not match:
            return None
        host, user, when, request, status, size, referrer, agent, extra = match.groups("-")
        words = request.split(" ")
        method = words[0] if len(words) > 1 else "-"
        url = " ".join(words[1:max(len(words) - 1, 2)]) or "-"
    return {"time": datetime.strptime(when, "[%d/%b/%Y:%H:%M:%S %z] "), "host": host, "user": user,
            "method": method, "url": url, "status": int(status),
            "size": 0 if size == "-" else int(size), "referrer": referrer, "agent": agent,
            "extra": extra[1:], "message": request}


# syslog: the old form, rsyslog's, and RFC 5424

_PRIORITY = r"(?:<(?P<priority>\d{1,3})>)?"
_SYSLOG_REST = (r" (?P<host>\S+)(?: +(?:(?P<program>[^\s:\[]+)(?:\[(?P<pid>\d{1,10})\]:?|:) ?)?|$)"
                r"(?P<message>.*)")
_RFC_5424 = (r"<(?P<priority>\d{1,3})>1 TIME (?P<host>\S+) (?P<program>\S+) "
             r"(?:(?P<pid>\d{1,10})|\S+) \S+ (?:- {0,2}|(?=\[))" "\ufeff?(?P<message>.*)")


def _fit_syslog(lines: Sequence[str], rows: Rows) -> Fit:
    """Many a program's own log has two words and a colon after the time, one of them its level."""
    word = rf"(?!(?i:{text_logs.LEVELS})\b)"
    rest = rf" {word}\w[\w.:-]*(?<!:) {word}[^\s:\[]+(\[\d+\]:?|:)( |$)"
    old = rf"(<\d+>)?[A-Z][a-z][a-z] +\d\d? \d\d:\d\d:\d\d(\.\d+)?{rest}"
    new = rf"<\d+>1 \d{{4}}-|(<\d+>)?\d{{4}}-\d\d-\d\dT[\d:.]+[+-]\d\d:?\d\d{rest}"
    if not (lines[0][:1].isalnum() or lines[0][:1] == "<") or not most_match(f"{old}|{new}", lines):
        return None
    return ((SYSLOG,) if any(re.match(r"(<\d+>)?[A-Z][a-z]+ +\d", each) for each in lines)
            else (ISO,)), None


def _syslog(layout: Layout, calendar: Calendar) -> Parser:
    iso, old = spellings.pattern_of(ISO), spellings.pattern_of(SYSLOG)
    old_form = re.compile(_PRIORITY + old + _SYSLOG_REST, re.ASCII)
    new_form = re.compile(_PRIORITY + iso + _SYSLOG_REST, re.ASCII)
    rfc_form = re.compile(_RFC_5424.replace("TIME", iso), re.ASCII)
    read_old, read_iso = spellings.reader(SYSLOG, calendar), spellings.reader(ISO, calendar)

    def entry(match: re.Match[str], time: datetime) -> Entry:
        priority, pid = match["priority"], match["pid"]
        return {"time": time, "level": _SEVERITIES[int(priority) % 8] if priority else None,
                "host": match["host"], "program": match["program"],
                "pid": int(pid) if pid else None, "message": match["message"]}

    def parse(line: str) -> Entry | None:
        if match := old_form.match(line):
            return entry(match, read_old(match))
        if match := new_form.match(line):
            return entry(match, read_iso(match))
        if match := rfc_form.match(line):
            return entry(match, read_iso(match))
        return None
    return parse


# json and logfmt: fields with names, of which these are the usual ones

_TIME_KEYS = """time timestamp @timestamp ts __REALTIME_TIMESTAMP @t asctime datetime date t
    Timestamp Time eventTime timeMillis time_iso8601 time_local StartUTC created""".split()
_LEVEL_KEYS = ("level", "severity", "levelname", "lvl", "PRIORITY", "log.level", "@l", "Level",
               "loglevel", "log_level")
_MESSAGE_KEYS = ("message", "msg", "MESSAGE", "log", "event", "@m", "@mt", "Message", "body")
_NUMBERED_LEVELS = {10: "TRACE", 20: "DEBUG", 30: "INFO", 40: "WARN", 50: "ERROR", 60: "FATAL"}


def _time_field(fields: Entry, key: str) -> Any:
    value = fields.get(key)
    return value.get("$date") if isinstance(value, dict) else value  # as MongoDB has it


def _fit_fields(lines: Sequence[str], rows: Rows, split: Callable[[str], Entry | None]) -> Fit:
    objects = [fields for fields in map(split, lines) if fields]
    for key in _TIME_KEYS:
        values = [_time_field(fields, key) for fields in objects if key in fields]
        if 2 * len(values) >= len(lines) and (found := spellings.of_fields(values, rows)):
            return found, key
    return None


def _first_of(fields: Entry, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in fields:
            return fields[key]
    return None


def _fields_parser(layout: Layout, calendar: Calendar,
                   split: Callable[[str], Entry | None]) -> Parser:
    read, key = spellings.text_reader(layout.spelling, calendar), layout.detail

    def parse(line: str) -> Entry | None:
        fields = split(line)
        time = read(_time_field(fields, key)) if fields else None
        if not fields or time is None:
            return None
        level, message = _first_of(fields, _LEVEL_KEYS), _first_of(fields, _MESSAGE_KEYS)
        if key == "__REALTIME_TIMESTAMP":  # journald
            level = _SEVERITIES[int(level) % 8] if isinstance(level, str) else None
            if isinstance(message, list) and message and isinstance(message[0], int):
                message = bytes(message).decode(errors="replace")
        elif isinstance(level, int) and "pid" in fields and "hostname" in fields:  # pino, Bunyan
            level = _NUMBERED_LEVELS.get(level, level)
        elif isinstance(message, str) and "log" in fields and "stream" in fields:  # Docker
            message = message.removesuffix("\n").removesuffix("\r")
        fields["time"], fields["level"] = time, level
        fields["message"] = "" if message is None else message
        return fields
    return parse


def _split_json(line: str) -> Entry | None:
    try:
        fields = json.loads(line)
    except ValueError:
        return None
    return fields if isinstance(fields, dict) else None


_PAIR = re.compile(r'([^\s="]+)(?:=(?:"([^"\\]*(?:\\.[^"\\]*)*)"|([^\s"]\S*|)))?(?:\s+|$)')
_PAIRS = re.compile(r'[\w.@-]+=')


def _unescape(text: str) -> str:
    try:
        unescaped: str = json.loads('"' + text + '"')
    except ValueError:
        return text
    return unescaped


def _split_logfmt(line: str) -> Entry | None:
    if not _PAIRS.match(line):
        return None
    fields = {}
    for key, quoted, bare in _PAIR.findall(line):
        fields[key] = _unescape(quoted) if "\\" in quoted else quoted or bare
    return fields


# cri: what Kubernetes keeps of a container's output. A long line is cut into parts, tagged P.

_CRI = r"(\d{4}-\S+(?:Z|[+-]\d\d:\d\d)) (stdout|stderr) [FP](?::\S*)?(?: |$)(.*)"
_CRI_PART = re.compile(r"\S+ (stdout|stderr) P\b")


def _join_parts(lines: Iterator[str]) -> Iterator[str]:
    waiting: dict[str, str] = {}
    for line in lines:
        part = _CRI_PART.match(line)
        if not part and not waiting:
            yield line
            continue
        stream = part[1] if part else line.partition(" ")[2][:6]
        text = waiting.pop(stream) + "\n" + line if stream in waiting else line
        if part:
            waiting[stream] = text
        else:
            yield text
    yield from waiting.values()


def _cri(layout: Layout, calendar: Calendar) -> Parser:
    pattern = re.compile(_CRI, re.ASCII)

    def parse(text: str) -> Entry | None:
        match = pattern.match(text)
        if not match:
            return None
        message = match[3]
        if "\n" in text:
            message = "".join([part[2] for part in pattern.findall(text)])
        return {"time": datetime.fromisoformat(match[1]), "stream": match[2], "message": message}
    return parse


# A file has the first that fits.
FORMATS = {each.name: each for each in [
    Format("json", lambda lines, rows: _fit_fields(lines, rows, _split_json),
           lambda layout, calendar: _fields_parser(layout, calendar, _split_json)),
    Format("access", _fit_access, lambda layout, calendar: _parse_access),
    Format("cri", lambda lines, rows: ((), None) if most_match(_CRI, lines) else None, _cri,
           lambda layout: Joining(lambda line: False, lambda line: not _CRI_PART.match(line),
                                  _join_parts)),
    Format("logfmt", lambda lines, rows: _fit_fields(lines, rows, _split_logfmt),
           lambda layout, calendar: _fields_parser(layout, calendar, _split_logfmt)),
    Format("syslog", _fit_syslog, _syslog),
    Format("text", text_logs.fit, text_logs.parser, text_logs.joining),
]}
