"""Dates, datetimes and timedeltas are native, and exactly CPython's."""

import calendar
import datetime as dt
import itertools
import operator
import os
import random
import time
import zoneinfo

import pytest
from lowered import ANYTHING, check_exact, check_native
from submitted import Program

PRELUDE = """import calendar, time
from datetime import date, datetime, timedelta, timezone
EAST = timezone(timedelta(hours=5, minutes=30))
UTC = timezone.utc
GAP = timedelta(minutes=30)
NOON = datetime(2020, 1, 1, 12).time()
"""

generator = random.Random(int(os.environ.get("RDDFS_SEED", 0)))
ZONES = [None, dt.timezone.utc, *(dt.timezone(dt.timedelta(seconds=seconds))
                                  for seconds in (3600, -34200, 86399, -61))]


def some_moment(first, last):
    start = dt.datetime(first, 1, 1)
    moment = start + (dt.datetime(last, 12, 30) - start) * generator.random()
    cut = dict.fromkeys(["microsecond", "second"][:generator.randrange(3)], 0)
    return moment.replace(tzinfo=generator.choice(ZONES), **cut)


MOMENTS = [*(some_moment(1900, 2200) for _ in range(60)), dt.datetime(2000, 2, 29, 12),
           *(dt.datetime(year, 1, 1) + dt.timedelta(days) for year in range(2015, 2023)
             for days in (-3, -1, 0, 2))]
DATES = [moment.date() for moment in MOMENTS[:20]]
SPANS = [dt.timedelta(microseconds=sign * size) for sign in (1, -1)
         for size in (0, 1, 3, 10**6, 1800 * 10**6, 86400 * 10**6, 86400 * 10**6 + 5, 10**15 + 7)]
ODD_TIMES = [
    dt.datetime.min, dt.datetime.max, dt.date.min, dt.date.max, dt.timedelta.max, dt.timedelta.min,
    dt.timedelta(microseconds=2**63 - 1), dt.timedelta(microseconds=-2**63), dt.time(1, 2),
    dt.datetime.min.replace(tzinfo=ZONES[2]), dt.datetime.max.replace(tzinfo=ZONES[3]),
    dt.datetime(2020, 1, 1, fold=1), dt.datetime(2020, 1, 1, tzinfo=ZONES[2], fold=1),
    dt.datetime(2020, 1, 1, 1, tzinfo=ZONES[2]), dt.datetime(2020, 1, 1, tzinfo=ZONES[1]),
    dt.datetime(2020, 1, 1, tzinfo=dt.timezone(dt.timedelta(0), "Z")), dt.date(2020, 1, 1),
    dt.datetime(2020, 1, 1, tzinfo=dt.timezone(dt.timedelta(microseconds=1))),
    *(some_moment(1, 9999) for _ in range(12)), dt.datetime(999, 12, 31), dt.datetime(1000, 1, 1)]
STAMPS = [0, 1, -1, True, 1.5, -1.5, 0.9999995, 0.0000005, 0.0000015, -0.0000005,
          1700000000.1234565, *(generator.uniform(-2e9, 4e9) for _ in range(50))]


def function(expression):
    return f"{PRELUDE}f = lambda x: {expression}"


def among(good, records):
    """The machine rests after many failures in a row."""
    return [each for start in range(0, len(records), 16) for each in (good, *records[start:][:16])]


def check(run, expression, everyday, awkward):
    check_native(run, function(expression), everyday)
    check_exact(run, [function(expression)], among(everyday[0], awkward))


@pytest.mark.parametrize("expression", [
    "(x.year, x.month, x.day, x.weekday(), x.isoweekday(), x.toordinal(), bool(x), [x])",
    "(x.hour, x.minute, x.second, x.microsecond, x.fold)", "(x.date(), x.utcoffset(), x.tzinfo)",
    "(str(x), repr(x), x.isoformat(), f'{x} {x:%d.%m.} {(x,)}')",
    "[x.isoformat(' '), x.isoformat(timespec='hours'), x.isoformat('_', 'milliseconds')]",
    "[x.isoformat(timespec='minutes'), x.isoformat(timespec='seconds')]",
    "x.isoformat(timespec='microseconds')",
    "x.strftime('%Y-%m-%d %H:%M:%S.%f%z|%Z|%y %j %I%p %% é %e %-d/%-m %-I')",
    "x.strftime('%a %A %b %h %B|%c|%x|%X|%F %T %D %R|%u %w %U %W %V %G')",
    "x.timetuple()", "x.utctimetuple()",
    "x.replace(day=30)", "x.replace(minute=0, second=0, microsecond=0)", "x.replace(tzinfo=None)",
    "x.replace(year=2023, tzinfo=EAST)", "x.astimezone(UTC)",
    "x.astimezone(timezone(timedelta(hours=-8)))", "x.timestamp()", "(x + GAP, x - GAP, GAP + x)",
    "x - timedelta(days=x.weekday())", "datetime.combine(x, NOON)",
    "(date(x.year, x.month, 1), datetime(x.year, 2, x.day, x.hour, tzinfo=UTC))",
    "date.fromordinal(x.toordinal())", "calendar.timegm(x.utctimetuple())",
])
def test_an_operation_on_a_moment(run, expression):
    check(run, expression, MOMENTS + DATES, ODD_TIMES + SPANS + ANYTHING)


def test_isocalendar(run):
    check_native(run, function("(x.isocalendar().week, x.isocalendar().year)"), MOMENTS + DATES)
    weeks = run("sc.parallelize(times).map(call).collect()", times=MOMENTS,
                call=operator.methodcaller("isocalendar"))
    assert weeks == [moment.isocalendar() for moment in MOMENTS]


def test_formats_that_are_left_to_python(run):
    formats = ["%", "%-", "%s", "%-j", "%5d", "%Ey", "a\0b", "%:z", "", "%C", "%k", "%-%", "%q"]
    native, _ = check_exact(run, [function("x[0].strftime(x[1])")],
                            list(itertools.product(MOMENTS[:3] + ODD_TIMES[:3], formats)))
    assert native


@pytest.mark.parametrize("expression", [
    "(x.days, x.seconds, x.microseconds, x.total_seconds())", "(str(x), repr(x), bool(x), f'{x}')",
    "(-x, +x, abs(x), x * 3, -2 * x, x / 2, x / -6, x // 7, x // -2)",
    "(x / GAP, x // GAP, x % GAP, divmod(x, -GAP), sum([x, x], timedelta()))",
])
def test_an_operation_on_a_timedelta(run, expression):
    check(run, expression, SPANS, ODD_TIMES + ANYTHING)


@pytest.mark.parametrize("sign", "+ - * / // % < <= == !=".split())
def test_an_operator_on_any_two(run, sign):
    values = [*MOMENTS[:6], *DATES[:2], *SPANS[::2], *ODD_TIMES[:18], 0, 2, -3, 0.5, None, "a"]
    good = SPANS[1], 2 if sign == "*" else SPANS[2]
    native, _ = check_exact(run, [function(f"x[0] {sign} x[1]")],
                            among(good, list(itertools.product(values, values))))
    assert native > 120


def test_times_are_members_and_can_be_sorted(run):
    noon = dt.datetime(2020, 1, 1, 12, tzinfo=ZONES[1])
    same = [noon, noon.astimezone(ZONES[2]), noon.replace(tzinfo=None), noon.date()]
    check_native(run, function("(len(set(x)), {each: 1 for each in x})"), [same, SPANS, MOMENTS])
    check_native(run, function("(sorted(x), min(x), max(x))"), [same[:2], SPANS, DATES, MOMENTS])


@pytest.mark.parametrize("expression", [
    "datetime.fromtimestamp(x)", "datetime.fromtimestamp(x, EAST)", "date.fromtimestamp(x)",
    "datetime.fromtimestamp(x, tz=UTC)", "datetime.utcfromtimestamp(x)", "time.gmtime(x)",
    "(time.gmtime(x).tm_yday, time.gmtime(x).tm_hour)",
    "time.strftime('%F %T %j %a', time.gmtime(x))", "timedelta(seconds=x)",
    "timedelta(x / 1e4, x, x, x, x / 7, x / 99, x / 1e6)", "timedelta(microseconds=x)",
])
def test_making_one_from_a_number(run, expression):
    steady = [each for each in ANYTHING if each is not None]  # to gmtime(), None means now
    check(run, expression, [*STAMPS, 0.5, 2.5, -2.5], [*steady, -62135596800, 253402300799, 3e11])


def test_gmtime_of_none_is_now(run):
    before = time.time()
    seconds, = run("sc.parallelize([None]).map(gmtime).map(timegm).collect()",
                   gmtime=time.gmtime, timegm=calendar.timegm)
    assert before - 2 < seconds <= time.time()  # its clock is a coarser one


@pytest.mark.parametrize("zone", ["EST5EDT,M3.2.0,M11.1.0", "AAA-10:30BBB-11,M10.1.0,M4.1.0"])
def test_local_time_around_its_changes(tmp_path, monkeypatch, zone):
    monkeypatch.setenv("TZ", zone)
    days = [dt.datetime(2024, *day) for day in ((3, 10), (11, 3), (4, 7), (10, 6))]
    walls = [(day + dt.timedelta(minutes=20 * step)).replace(fold=fold)
             for day in days for step in range(12) for fold in (0, 1)]
    stamps = [day.replace(tzinfo=ZONES[1]).timestamp() + 1800 * step
              for day in days for step in range(-24, 18)]
    with Program(tmp_path) as run:
        check_native(run, function("x.timestamp()"), walls)
        check_native(run, function("datetime.fromtimestamp(x)"), stamps)
        assert check_exact(run, [function("x.astimezone(EAST)")], walls)[0]
        # What mktime() makes of an hour that comes twice depends on its earlier calls.
        once = [wall for wall in walls if wall.hour not in (1, 2)]
        assert check_exact(run, [function("time.mktime(x.timetuple())")], once)[0]


def damaged(text):
    place = generator.randrange(len(text) + 1)
    patch = generator.choice([*"0123456789 :-+.,TZzW/\t", "", "", "٣", "60", "24", "00"])
    return text[:place] + patch + text[place + generator.randrange(3):]


def check_parser(run, call, texts):
    """The handler would show a ValueError that the machine is wrongly sure of."""
    source = f"{PRELUDE}def f(x):\n try:\n  return {call}\n except ValueError:\n  return 'bad'"
    dirty = [damaged(text) for text in texts * 6] + [text.swapcase() for text in texts]
    check_native(run, function(call), texts)
    check_exact(run, [source], dirty + ANYTHING)


@pytest.mark.parametrize("layout", [
    "%d/%b/%Y:%H:%M:%S %z", "%Y-%m-%d %H:%M:%S,%f", "%Y-%m-%dT%H:%M:%S.%f%z", "%Y%m%d%H%M%S",
    "%y%m%d %H%M", "%A, %B %d, %Y %I:%M %p", "%a %b  %d %H:%M:%S %Y", "%m/%d/%y %I%%",
    "%a, %d %b %Y %H:%M:%S %Z", "%H:%M", "[%Y.%m]0",
])
def test_strptime(run, layout):
    zones = ZONES[1:2] if "%Z" in layout else ZONES[1:4]
    texts = [moment.replace(tzinfo=generator.choice(zones)).strftime(layout) for moment in MOMENTS]
    check_parser(run, f"datetime.strptime(x, {layout!r})", texts)


def test_strptime_into_a_struct_time(run):
    texts = [moment.strftime("%Y-%m-%d %H:%M:%S") for moment in MOMENTS]
    check_parser(run, "time.strptime(x, '%Y-%m-%d %H:%M:%S')", texts)


def test_fromisoformat(run):
    texts = [moment.isoformat(generator.choice("T "), generator.choice(
        ["auto", "minutes", "milliseconds"])).replace("+00:00", "Z")
        for moment in MOMENTS * 2 if moment.tzinfo in ZONES[:4]]
    check_parser(run, "datetime.fromisoformat(x)",
                 [*texts, "2024-02-29", "2024-01-01T01:02:03,123456789-0130"])
    check_parser(run, "date.fromisoformat(x)", [*map(str, DATES * 4)])


def test_times_come_back_as_they_were(run):
    times = MOMENTS + DATES + SPANS + ODD_TIMES
    assert run("repr(sc.parallelize(times, 1).collect())", times=times) == repr(times)


def test_equal_times_are_one_key_whatever_their_zones(run):
    berlin = zoneinfo.ZoneInfo("Europe/Berlin")
    noon = dt.datetime(2020, 1, 1, 12, tzinfo=ZONES[1])
    repeated = dt.datetime(2020, 10, 25, 2, 30, tzinfo=berlin)
    keys = [*(noon.astimezone(zone) for zone in [*ZONES[2:], berlin]), noon, repeated, *ODD_TIMES,
            repeated.replace(fold=1), repeated.astimezone(ZONES[1]), noon.replace(tzinfo=None)]
    counts = run("sc.parallelize(keys, 3).map(lambda key: (key, 1))"
                 ".reduceByKey(lambda a, b: a + b).collect()", keys=keys)
    assert sorted(map(repr, counts)) == sorted(
        repr((key, keys.count(key))) for key in dict.fromkeys(keys))


@pytest.mark.parametrize("times", [
    DATES, SPANS, [each for each in MOMENTS if each.tzinfo], [(each.date(), each.hour) for each
                                                              in MOMENTS]])
def test_times_sort_and_reduce(run, times):
    in_order = run("sc.parallelize(times, 3).sortBy(lambda x: x).collect()", times=times)
    assert in_order == sorted(times)
    assert run("sc.parallelize(times, 3).map(lambda x: (0, (x, x))).reduceByKey("
               "lambda a, b: (min(a[0], b[0]), max(a[1], b[1]))).collect()", times=times) == [
                   (0, (min(times), max(times)))]


def test_naive_and_aware_times_have_no_order(run):
    with pytest.raises(Exception, match="offset-naive and offset-aware"):
        run("sc.parallelize(times, 2).sortBy(lambda x: x).collect()", times=MOMENTS)
