"""since= and until=: filters after the parser, which is therefore the same for every window."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta

from rddfs.base.protocol import Flag
from rddfs.graph import steps
from rddfs.graph.plan import Step
from rddfs.logs import zones
from rddfs.observe import clock

Bound = datetime | date | timedelta | str | None

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = r"(\d+(?:\.\d+)?)([smhdw])"


def _offset_in(bound: Bound) -> timedelta | None:
    if isinstance(bound, timedelta):
        return bound
    if bound == "now":
        return timedelta()
    if not isinstance(bound, str) or not re.fullmatch(f"[-+](?:{_AMOUNT})+", bound):
        return None
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, bound))
    return timedelta(seconds=-seconds if bound[0] == "-" else seconds)


def _moment_of(bound: Bound, option: str, zone: Callable[[], zones.Zone]) -> datetime:
    if (offset := _offset_in(bound)) is not None:
        return datetime.fromtimestamp(int(clock.now()), zones.UTC) + offset

    try:
        moment = datetime.fromisoformat(bound) if isinstance(bound, str) else bound
    except ValueError:
        moment = None
    if not isinstance(moment, date):
        raise ValueError(f'{option} takes a datetime, a text such as "2026-03-01 12:00", or an '
                         f'offset from now such as "-15m" (in s, m, h, d or w), not {bound!r}')
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    if moment.utcoffset() is None:
        moment = zones.localiser(zone())(moment)
    return moment.astimezone(zones.UTC)


def restrict(entries: Step, since: Bound, until: Bound, zone: Callable[[], zones.Zone],
             with_path: bool) -> Step:
    if since is not None:
        start = _moment_of(since, "since", zone)
        entries = steps.filter(entries, (lambda pair: start <= pair[1]["time"]) if with_path
                               else (lambda entry: start <= entry["time"]))
        if _offset_in(since) is not None:
            entries.flags |= Flag.SLIDES
    if until is not None:
        end = _moment_of(until, "until", zone)
        entries = steps.filter(entries, (lambda pair: pair[1]["time"] < end) if with_path
                               else (lambda entry: entry["time"] < end))
    return entries
