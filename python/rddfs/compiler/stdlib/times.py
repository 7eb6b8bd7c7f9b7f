"""datetime, and a little of time and calendar. A tzinfo has to be a constant."""

import datetime
import enum
import re
import sys

from rddfs.compiler import calls
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, NONE, ZERO, Constant, Operand, Unsupported,
                                     constant_of, is_none)
from rddfs.compiler.stdlib.shorthand import Handler, Handlers, unary
from rddfs.compiler.stdlib.time_formats import compile_format


class _Field(enum.IntEnum):
    """enum time_field"""

    YEAR = 0
    MONTH = 1
    DAY = 2
    HOUR = 3
    MINUTE = 4
    SECOND = 5
    MICROSECOND = 6


_FIELDS = {each.name.lower(): each.value for each in _Field}
_SECOND = datetime.timedelta(seconds=1)
# The last field that each writes, and whether that is cut short.
_TIMESPECS = {**{f"{name}s": (_FIELDS[name], False)
                 for name in ("hour", "minute", "second", "microsecond")},
              "milliseconds": (_Field.MICROSECOND.value, True), "auto": (len(_Field), False)}
_AUTO = Constant("auto")


def _offset(zone: Operand) -> Operand:
    """In seconds, or None."""
    if is_none(zone):
        return NONE
    offset, *name = constant_of(zone, datetime.timezone, "a time zone").__getinitargs__()
    if name or offset % _SECOND:
        raise Unsupported("a time zone has a name, or a fraction of a second")
    return Constant(offset // _SECOND)


def _key(zone: Operand | None) -> Operand | None:
    """Of a ZoneInfo that its key would give again."""
    kind = getattr(sys.modules.get("zoneinfo"), "ZoneInfo", None)
    if not (kind and isinstance(zone, Constant) and type(zone.value) is kind):
        return None
    try:
        if zone.value.key and kind(zone.value.key) is zone.value:
            return Constant(zone.value.key)
    except (OSError, LookupError, ValueError):
        pass
    raise Unsupported("a time zone was not found by its key")


def _zone_info(graph: Graph, /, key: Operand) -> Operand:
    try:
        return Constant(sys.modules["zoneinfo"].ZoneInfo(constant_of(key, str, "a zone's key")))
    except (OSError, LookupError, ValueError) as problem:
        raise Unsupported(f"ZoneInfo() fails: {problem}") from None


def _with_zone(graph: Graph, moment: Operand, zone: Operand) -> Operand:
    """moment.replace(tzinfo=zone)"""
    if key := _key(zone):
        return graph.emit("time_put_in_zone", moment, key)
    return graph.emit("time_replace_zone", moment, _offset(zone))


def _out_of_zone(graph: Graph, zoned: Operand) -> Operand:
    if "zoneinfo" not in sys.modules:
        raise Unsupported("no time is in a zone of zoneinfo's")
    return graph.emit("time_out_of_zone", zoned)


def _or_zoned(handler: Handler) -> list[Handler]:
    """For what reads a datetime, and cannot tell its zone from its offset."""
    def of_zoned(graph: Graph, moment: Operand, /, *arguments: Operand,
                 **keywords: Operand) -> Operand:
        return calls.apply(handler, "a time's method", graph,
                           [_out_of_zone(graph, moment), *arguments], keywords)

    return [handler, of_zoned]


def _folded(kind: type, *arguments: Operand) -> Constant | None:
    values = [each.value for each in arguments if isinstance(each, Constant)
              and type(each.value) in (int, float, datetime.timedelta)]
    try:
        return Constant(kind(*values)) if len(values) == len(arguments) else None
    except (TypeError, ValueError, OverflowError) as problem:
        raise Unsupported(f"{kind.__name__}() fails: {problem}") from None


def _timezone(graph: Graph, /, offset: Operand) -> Operand:
    if zone := _folded(datetime.timezone, offset):
        return zone
    raise Unsupported("a time zone's offset is not a constant")


def _timedelta(graph: Graph, /, days: Operand = ZERO, seconds: Operand = ZERO,
               microseconds: Operand = ZERO, milliseconds: Operand = ZERO, minutes: Operand = ZERO,
               hours: Operand = ZERO, weeks: Operand = ZERO) -> Operand:
    return (_folded(datetime.timedelta, days, seconds, microseconds, milliseconds, minutes, hours,
                    weeks)
            or graph.emit("make_timedelta", microseconds, milliseconds, seconds, minutes, hours,
                          days, weeks))


def _date(graph: Graph, /, year: Operand, month: Operand, day: Operand) -> Operand:
    return _folded(datetime.date, year, month, day) or graph.emit("make_date", year, month, day)


def _datetime(graph: Graph, /, year: Operand, month: Operand, day: Operand, hour: Operand = ZERO,
              minute: Operand = ZERO, second: Operand = ZERO, microsecond: Operand = ZERO,
              tzinfo: Operand = NONE) -> Operand:
    fields = year, month, day, hour, minute, second, microsecond
    naive = _folded(datetime.datetime, *fields) or graph.emit("make_datetime", *fields)
    return naive if is_none(tzinfo) else _with_zone(graph, naive, tzinfo)


def _combine(graph: Graph, /, date: Operand, time: Operand,
             tzinfo: Operand | None = None) -> Operand:
    clock = constant_of(time, datetime.time, "a time of day")
    if type(clock) is not datetime.time or clock.fold:
        raise Unsupported("a time of day is unusual")
    seconds = (clock.hour * 60 + clock.minute) * 60 + clock.second
    return graph.emit("time_combine", date, Constant(seconds * 10**6 + clock.microsecond),
                      _offset(tzinfo or Constant(clock.tzinfo)))


def _strptime(graph: Graph, text: Operand, layout: Operand, /) -> Operand:
    compiled = compile_format(constant_of(layout, str, "a time's format"))
    return graph.emit("strptime", text, *map(Constant, compiled))


def _from_timestamp(graph: Graph, /, timestamp: Operand, tz: Operand = NONE) -> Operand:
    if key := _key(tz):
        return graph.emit("time_seen_in_zone",
                          graph.emit("datetime_from_timestamp", timestamp, ZERO), key)
    return graph.emit("datetime_from_timestamp", timestamp, _offset(tz))


def _replace(graph: Graph, moment: Operand, /, *, tzinfo: Operand | None = None,
             **fields: Operand) -> Operand:
    if not fields.keys() <= set(_FIELDS):
        raise Unsupported("it replaces what is not a field of a time")
    if fields or not tzinfo:
        chosen = sum(1 << _FIELDS[name] for name in fields)
        moment = graph.emit("time_replace", moment, Constant(chosen),
                            *(fields[name] for name in _FIELDS if name in fields))
    return _with_zone(graph, moment, tzinfo) if tzinfo else moment


def _astimezone(graph: Graph, moment: Operand, /, tz: Operand) -> Operand:
    if is_none(tz):
        raise Unsupported("it asks for the local time zone")
    if key := _key(tz):
        return graph.emit("time_seen_in_zone", graph.emit("time_astimezone", moment, ZERO), key)
    return graph.emit("time_astimezone", moment, _offset(tz))


def _replace_zoned(graph: Graph, zoned: Operand, /, *, tzinfo: Operand | None = None,
                   **fields: Operand) -> Operand:
    moment = _out_of_zone(graph, zoned)
    if tzinfo:
        return _replace(graph, moment, tzinfo=tzinfo, **fields)
    return graph.emit("time_put_in_zone", _replace(graph, moment, **fields),
                      graph.emit("time_zone_key", zoned))


def _format(graph: Graph, moment: Operand, /, format: Operand) -> Operand:
    return graph.emit("strftime", moment, format)


def _format_zoned(graph: Graph, zoned: Operand, /, format: Operand) -> Operand:
    if "Z" in constant_of(format, str, "a time's format"):
        raise Unsupported("it may write the name of a zone")
    return _format(graph, _out_of_zone(graph, zoned), format)


def _isoformat(graph: Graph, moment: Operand, /, sep: Operand | None = None,
               timespec: Operand = _AUTO) -> Operand:
    if sep is None and timespec is _AUTO:
        return graph.emit("isoformat", moment)
    precision = _TIMESPECS.get(constant_of(timespec, str, "a timespec"))
    if precision is None:
        raise Unsupported("a timespec is unknown")
    return graph.emit("isoformat_with", moment, sep or Constant("T"), *map(Constant, precision))


def _format_struct(graph: Graph, layout: Operand, fields: Operand, /) -> Operand:
    if {"%f", "%z", "%Z"} & set(re.findall("%.", constant_of(layout, str, "a time's format"))):
        raise Unsupported("it formats what a struct_time does not hold")
    return graph.emit("strftime", graph.emit("datetime_from_struct", fields), layout)


def _parse_struct(graph: Graph, text: Operand, layout: Operand, /) -> Operand:
    """It accepts more than datetime's does, such as a leap second, so no mismatch is final."""
    template = constant_of(layout, str, "a time's format")
    if {"%a", "%A", "%z", "%Z"} & set(re.findall("%.", template)):
        raise Unsupported("it parses a weekday or a zone into a struct_time")
    stencil, steps, _ = compile_format(template)
    return graph.emit("time_timetuple",
                      graph.emit("strptime", text, Constant(stencil), Constant(steps), FALSE))


def _timegm(graph: Graph, fields: Operand, /) -> Operand:
    moment = graph.emit("datetime_from_struct", fields)
    return graph.emit("int", graph.emit("time_timestamp", moment))


FUNCTIONS: dict[str, Handler] = {
    "datetime:timezone": _timezone,
    "datetime:timedelta": _timedelta,
    "datetime:date": _date,
    "datetime:date.fromisoformat": unary("date_from_iso"),
    "datetime:date.fromordinal": unary("date_from_ordinal"),
    "datetime:date.fromtimestamp": unary("date_from_timestamp", NONE),
    "datetime:datetime": _datetime,
    "datetime:datetime.combine": _combine,
    "datetime:datetime.strptime": _strptime,
    "datetime:datetime.fromisoformat": unary("datetime_from_iso"),
    "datetime:datetime.fromtimestamp": _from_timestamp,
    "datetime:datetime.utcfromtimestamp": lambda graph, stamp, /: graph.emit(
        "time_replace_zone", graph.emit("datetime_from_timestamp", stamp, ZERO), NONE),
    "zoneinfo:ZoneInfo": _zone_info,
    "time:gmtime": unary("gmtime"),
    "time:mktime": unary("mktime"),
    "time:strptime": _parse_struct,
    "time:strftime": _format_struct,
    "calendar:timegm": _timegm,
}

METHODS: dict[str, Handlers] = {
    **{name: _or_zoned(unary(f"time_{name}")) for name in """date toordinal weekday isoweekday
       isocalendar timestamp utcoffset""".split()},
    **{name: unary(f"time_{name}") for name in ("total_seconds", "timetuple", "utctimetuple")},
    "replace": [_replace, _replace_zoned],
    "astimezone": _or_zoned(_astimezone),
    "isoformat": _or_zoned(_isoformat),
    "strftime": [_format, _format_zoned],
}

ATTRIBUTES: dict[str, Handlers] = {
    **{name: _or_zoned(unary(f"time_{name}")) for name in (*_FIELDS, "fold")},
    **{name: unary(f"time_{name}") for name in ("tzinfo", "days", "seconds", "microseconds")},
    **{name: unary("struct_field", Constant(name)) for name in """week weekday tm_year tm_mon
       tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst""".split()},
}
