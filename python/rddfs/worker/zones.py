"""Tells the machine (native/types/time_zone.c) what zoneinfo knows of a day."""

import datetime
import zoneinfo

_HOUR = datetime.timedelta(hours=1)
_HOURS = range(-24, 49, 12)  # No zone has ever changed its offset and gone back so soon.


def steady_offset(key: str, ordinal: int) -> int | None:
    """In seconds, unless it changes between the day before and the day after."""
    zone = zoneinfo.ZoneInfo(key)
    midnight = datetime.datetime.fromordinal(ordinal).replace(tzinfo=datetime.UTC)
    offset, *others = {(midnight + hours * _HOUR).astimezone(zone).utcoffset() for hours in _HOURS}
    return None if others or offset is None else int(offset.total_seconds())
