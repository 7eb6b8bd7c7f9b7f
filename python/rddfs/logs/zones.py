"""Gives a time that was written without a zone the offset that its zone had then.

The machine knows only fixed offsets, so the driver lists the zone's changes for it.
"""

import re
import time
from bisect import bisect_right
from collections.abc import Callable
from datetime import datetime, timedelta, timezone, tzinfo
from typing import NamedTuple

from rddfs._engine import report_input

UTC = timezone.utc
EPOCH = datetime(1970, 1, 1)

_SECOND = timedelta(seconds=1)
_LAST_LISTED = 100 * 365 * 86400
_SHORTEST_SEASON = 14 * 86400
_UNCERTAIN = ("a time without an offset lies in an hour that the clocks repeated or skipped, and "
              "was given the offset from before the change")

# In hours. Each means one thing the world over, unlike the next ones.
_ABBREVIATIONS = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "MSK": 3, "SAST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6,
    "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3}
_AMBIGUOUS = ["ADT", "AST", "BST", "CDT", "CST", "IDT", "IST", "PST", "PKT", "WIB"]

ZONE_PATTERN = (r"Z\b| ?[+-](?:[01]\d:?[0-5]\d)\b|[+-][01]\d\b| [+-][01]\d(?= \[)| (?:"
                + "|".join([*_ABBREVIATIONS, *_AMBIGUOUS][1:]) + r")\b")


class Zone(NamedTuple):
    changes: tuple[int, ...]  # in seconds since 1970
    offsets: tuple[int, ...]  # in seconds: before the first change, and after each
    names: tuple[tuple[str, int], ...] = ()  # its own abbreviations, with their offsets


def _suffix(offset: float) -> str:
    """As an ISO time ends."""
    return EPOCH.replace(tzinfo=timezone(timedelta(seconds=offset))).isoformat()[19:]


def _list_changes(offset_at: Callable[[int], int], name_at: Callable[[int], str]) -> Zone:
    changes, offsets = [], [offset_at(0)]
    for late in range(_SHORTEST_SEASON, _LAST_LISTED, _SHORTEST_SEASON):
        if offset_at(late) != offsets[-1]:
            span = range(late - _SHORTEST_SEASON, late + 1)
            changes.append(span[bisect_right(span, False,
                                             key=lambda at: offset_at(at) != offsets[-1])])
            offsets.append(offset_at(late))
    names = {name_at(at): offset for at, offset in zip([0, *changes], offsets)}
    return Zone(tuple(changes), tuple(offsets), tuple(names.items()))


def _named(name: str) -> tzinfo:
    if name in ("UTC", "Z"):
        return UTC
    if re.fullmatch(r"[+-]\d\d(:?\d\d)?", name):
        return datetime.fromisoformat(EPOCH.isoformat() + name).tzinfo or UTC

    import zoneinfo  # It takes some milliseconds.
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'tz={name!r} is no zone that this machine knows; give one such as '
                         '"Europe/Berlin", "UTC" or "+01:00"') from None


def of(tz: str | tzinfo | None) -> Zone:
    """None is the local zone."""
    if tz is None:
        if time.tzname == ("UTC", "UTC") and not time.timezone:
            return Zone((), (0,))
        return _list_changes(lambda at: time.localtime(at).tm_gmtoff,
                             lambda at: time.localtime(at).tm_zone)
    zone = _named(tz) if isinstance(tz, str) else tz
    if not isinstance(zone, tzinfo):
        raise TypeError(f"tz is a zone's name or a tzinfo, not {type(tz).__name__}")
    if isinstance(zone, timezone):
        offset = int(zone.utcoffset(None).total_seconds())
        return Zone((), (offset,), ((zone.tzname(None), offset),))
    return _list_changes(
        lambda at: (datetime.fromtimestamp(at, zone).utcoffset() or timedelta()) // _SECOND,
        lambda at: datetime.fromtimestamp(at, zone).tzname() or "")


def localiser(zone: Zone) -> Callable[[datetime], datetime]:
    """For a time as the clocks there showed it."""
    if not zone.changes:
        fixed = timezone(timedelta(seconds=zone.offsets[0]))
        return lambda shown: shown.replace(tzinfo=fixed)

    # Between each two of these lies a time that the clocks showed twice, or never.
    bounds = tuple(float(change + offset)
                   for change, *around in zip(zone.changes, zone.offsets, zone.offsets[1:])
                   for offset in sorted(around))
    spelt = {offset: _suffix(offset) for offset in set(zone.offsets)}
    suffixes = tuple(spelt[offset] for offset in zone.offsets)

    def localise(shown: datetime) -> datetime:
        place = bisect_right(bounds, (shown - EPOCH).total_seconds())
        if place % 2:
            report_input(_UNCERTAIN)
        return datetime.fromisoformat(shown.isoformat() + suffixes[place // 2])
    return localise


def placer(zone: Zone) -> Callable[[datetime, str | None], datetime]:
    """For a time and what ZONE_PATTERN has matched after it, if anything."""
    localise = localiser(zone)
    offsets = {name: hours * 3600 for name, hours in _ABBREVIATIONS.items()} | dict(zone.names)
    suffixes = {name: _suffix(offset) for name, offset in offsets.items()}

    def place(shown: datetime, written: str | None) -> datetime:
        if not written:
            return localise(shown)
        if written == "Z":
            return shown.replace(tzinfo=UTC)
        name = written.lstrip()
        suffix = name if name[0] in "+-" else suffixes.get(name)
        if suffix is None:
            raise LookupError(f"{name} is not a name that the zone in use has, and may mean "
                              'several others; say which, as in tz="America/Chicago"')
        return datetime.fromisoformat(shown.isoformat() + suffix)
    return place


def converter(zone: Zone) -> Callable[[int], datetime]:
    """For microseconds since 1970."""
    changes, offsets = zone.changes, zone.offsets
    spelt = {offset: _suffix(offset) for offset in set(offsets)}
    suffixes = tuple(spelt[offset] for offset in offsets)

    def convert(microseconds: int) -> datetime:
        place = bisect_right(changes, microseconds // 1_000_000)
        shown = EPOCH + timedelta(seconds=offsets[place], microseconds=microseconds)
        return datetime.fromisoformat(shown.isoformat() + suffixes[place])
    return convert
