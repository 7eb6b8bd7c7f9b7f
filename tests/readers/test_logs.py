"""sc.logFile through a mount: each format, the spellings of a time, zones, windows and refusals."""

import gzip
import itertools
import json
import os
import time
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from mounted import Mount

NUMBERS = itertools.count()
NOON = "2026-03-14T12:30:45+00:00"


@pytest.fixture(scope="module")
def mount(tmp_path_factory):
    with Mount(tmp_path_factory.mktemp("logs"), environment={"TZ": "UTC"}) as mounted:
        yield mounted


class Logs:
    """A folder of quiet files, and a dataset of their entries."""

    def __init__(self, mount, files, options="", modified="2026-03-20"):
        self.mount, self.name = mount, f"logs{next(NUMBERS)}.jsonl"
        self.folder = mount.source / self.name
        self.folder.mkdir()
        for name, text in (files if isinstance(files, dict) else {"a.log": files}).items():
            path, day = self.folder / name, modified[name] if type(modified) is dict else modified
            path.write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
            os.utime(path, (0, datetime.fromisoformat(f"{day}T12:00Z").timestamp()))
        mount.script(self.name, f"from datetime import *\nsc.logFile('{self.name}', {options})")

    def entries(self):
        try:
            return [json.loads(line) for line in self.mount.read(self.name).splitlines()]
        except OSError:
            pytest.fail(self.file("error"))

    def column(self, key):
        return [entry[key] for entry in self.entries()]

    def file(self, name):
        return self.mount.read(f"{self.name}.rdd/{name}")

    def error(self):
        with pytest.raises(OSError):
            self.mount.read(self.name)
        return self.file("error")

    def assert_native(self, format):
        explained = self.file("explain")
        assert f"; format: {format}" in explained
        if "--no-native" not in os.environ.get("RDDFS_TEST_OPTIONS", ""):
            assert "native; format" in explained and "100% native, 0 call-outs" in explained


def hit(**fields):
    return {"time": "2026-03-14T12:30:45+01:00", "host": "h", "user": "-", "method": "GET",
            "url": "/a", "status": 200, "size": 5, "referrer": "-", "agent": "-", "extra": "",
            "message": "GET /a HTTP/1.1", **fields}


def said(message, level=None, time=NOON, **fields):
    return {"time": time, "level": level, "message": message, **fields}


WHEN = "[14/Mar/2026:12:30:45 +0100]"
FORMATS = {
    "access": [
        (f'h - - {WHEN} "GET /a HTTP/1.1" 200 5 "r" "b c"', hit(referrer="r", agent="b c")),
        (f'h - - {WHEN} "GET /a HTTP/1.1" 304 -', hit(status=304, size=0)),
        (f'h - ann lee {WHEN} "GET /a HTTP/1.1" 200 5 "-" "-"', hit(user="ann lee")),
        (f'h - - {WHEN} "GET /a HTTP/1.1" 200 5 "-" "-" "::1" 0.1', hit(extra='"::1" 0.1')),
        (f'h - - {WHEN} "GET /a HTTP/1.1" 200 5 "-" "a \\"b\\""', hit(agent='a \\"b\\"')),
        (f'h - - {WHEN} "GET /a b HTTP/1.1" 200 5 "-" "-"',
         hit(url="/a b", message="GET /a b HTTP/1.1")),
        (f'h - - {WHEN} "\\x16" 200 5 "-" "-"', hit(method="-", url="-", message="\\x16"))],
    "syslog": [
        ("Mar 14 12:30:45 h sshd[7]: a: b", said("a: b", host="h", program="sshd", pid=7)),
        ("Mar  4 12:30:45 h kernel: [1.5] x",
         said("[1.5] x", time="2026-03-04T12:30:45+00:00", host="h", program="kernel", pid=None)),
        ("Mar 14 12:30:45 h last message repeated 2 times",
         said("last message repeated 2 times", host="h", program=None, pid=None)),
        ("2026-03-14T12:30:45.5-05:00 h cron[8] x",
         said("x", time="2026-03-14T12:30:45.500000-05:00", host="h", program="cron", pid=8)),
        ("<11>1 2026-03-14T12:30:45Z h app 9 - - x", said("x", "ERROR", host="h", program="app",
                                                          pid=9))],
    "json": [
        ('{"ts": 1773491445, "msg": "a", "severity": "warn", "n": [1]}',
         said("a", "warn", ts=1773491445, msg="a", severity="warn", n=[1])),
        ('{"ts": 1773491445.25}', said("", time=NOON.replace("+", ".250000+"), ts=1773491445.25)),
        ('{"ts": 1773491445000, "level": 50, "pid": 1, "hostname": "h"}',
         said("", "ERROR", ts=1773491445000, pid=1, hostname="h"))],
    "json, of journald": [
        ('{"__REALTIME_TIMESTAMP": "1773491445000000", "PRIORITY": "4", "MESSAGE": "a"}',
         said("a", "WARNING", __REALTIME_TIMESTAMP="1773491445000000", PRIORITY="4", MESSAGE="a"))],
    "json, of Docker": [
        ('{"log": "a\\n", "stream": "stderr", "time": "2026-03-14T12:30:45.000000001Z"}',
         said("a", log="a\n", stream="stderr"))],
    "logfmt": [
        ('time="2026-03-14T12:30:45Z" level=info msg="a \\"b\\"" n=1 e= flag',
         said('a "b"', "info", msg='a "b"', n="1", e="", flag=""))],
    "cri": [
        ("2026-03-14T12:30:45.000000001Z stdout F a b",
         {"time": NOON, "stream": "stdout", "message": "a b"}),
        ("2026-03-14T12:30:45Z stdout P a\n2026-03-14T12:30:46Z stdout P b\n"
         "2026-03-14T12:30:47Z stdout F c", {"time": NOON, "stream": "stdout", "message": "abc"})],
    "text": [
        ("2026-03-14 12:30:45,000 - app - ERROR - no\nTraceback:\n  at 2026-03-14 01:00:00",
         said("app - no\nTraceback:\n  at 2026-03-14 01:00:00", "ERROR")),
        ("2026-03-14 12:30:45.000 [main] WARN  a.B - -5 left",
         said("[main] a.B - -5 left", "WARN")),
        ("2026-03-14 12:30:45 UTC [7] LOG:  ready", said("[7] ready", "LOG")),
        ("2026-03-14T12:30:45Z\tinfo\tserved", said("served", "info")),
        ("\x1b[2m2026-03-14T12:30:45Z\x1b[0m \x1b[32m INFO\x1b[0m up\n\n", said("up", "INFO")),
        ("2026-03-14 12:30:45 an error is no level", said("an error is no level"))],
}


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_is_worked_out_and_runs_natively(mount, format):
    lines, expected = zip(*FORMATS[format])
    logs = Logs(mount, "\ufeff" + "\r\n".join(lines))
    assert logs.entries() == list(expected)
    logs.assert_native(format.partition(",")[0])
    assert logs.file("rejects") == ""


TEXTS = {
    "2026/03/14 12:30:45 [error] 1#1: x": said("1#1: x", "error"),
    "[Sat Mar 14 12:30:45.000000 2026] [core:notice] x": said("core: x", "notice"),
    "[14-Mar-2026 12:30:45 UTC] PHP Warning:  x": said("PHP x", "Warning"),
    "Mar 14, 2026 12:30:45 PM a.B run\nSEVERE: x": said("a.B run\nSEVERE: x"),
    "7:M 14 Mar 2026 12:30:45.000 * x": said("7:M * x"),
    "INFO  [2026-03-14 13:30:45 CET] x": said("x", "INFO", "2026-03-14T13:30:45+01:00"),
    "E0314 12:30:45.000000 1 a.go:2] x": said("1 a.go:2] x", "ERROR"),
    "260314 123045 INFO x": said("x", "INFO"),
    "3/14/2026 12:30:45 AM x": said("x", time="2026-03-14T00:30:45+00:00"),
    "14/03/2026 12:30:45 x": said("x"),
    "1773491445.000 x": said("x"),
}


def test_each_file_has_a_format_of_its_own(mount):
    files = {f"{chr(97 + number)}.log": text + "\n" for number, text in enumerate(TEXTS)}
    for format in "access", "cri":
        files[f"z{format}.log.gz"] = "".join(line + "\n" for line, _ in FORMATS[format])
    logs = Logs(mount, files, "with_path=True")
    paths, entries = zip(*logs.entries())
    assert list(entries) == [*TEXTS.values(), *(entry for format in ("access", "cri")
                                                for _, entry in FORMATS[format])]
    assert paths[0] == str(logs.folder / "a.log")
    assert "access (" in logs.file("explain")


def test_files_of_several_formats_run_natively_too(mount):
    formats = "access", "syslog", "text"
    logs = Logs(mount, {name: "\n".join(line for line, _ in FORMATS[name]) for name in formats})
    assert logs.entries() == [entry for name in formats for _, entry in FORMATS[name]]
    logs.assert_native("access (")


@pytest.mark.parametrize("format", ["cri", "text"])
def test_entries_are_whole_wherever_partitions_are_cut(mount, format):
    lines, expected = zip(*FORMATS[format])
    logs = Logs(mount, "\n".join(lines * 3001) + "\n")
    assert logs.entries() == list(expected) * 3001
    assert "partitions: 2" in logs.file("status")


def test_a_line_that_is_no_entry_is_a_reject(mount):
    good = FORMATS["access"][0][0] + "\n"
    logs = Logs(mount, good * 99 + "oops\n\n" + good.replace("14/Mar", "31/Feb") + good)
    assert len(logs.entries()) == 100
    assert "rejects: 2" in logs.file("status") and "were left out" in logs.file("log")
    assert [line.split("\t")[:2] for line in logs.file("rejects").splitlines()] == [
        [f"{logs.name}/a.log", "100"], [f"{logs.name}/a.log", "102"]]

    logs = Logs(mount, "a title\n2026-03-14 12:30:45 x\n")
    assert logs.entries() == [said("x")]
    assert logs.file("rejects").split("\t")[1::2] == ["1", "a title\n"]


def test_a_pattern_gives_its_groups(mount):
    text = "a|14.03.26 12h30|one\n more\nb|15.03.26 01h00|two\n"
    logs = Logs(mount, text, r"r'(?P<who>\w)\|(?P<time>[^|]+)\|', time_format='%d.%m.%y %Hh%M'")
    assert logs.entries() == [
        {"who": "a", "time": "2026-03-14T12:30:00+00:00", "message": "one\n more"},
        {"who": "b", "time": "2026-03-15T01:00:00+00:00", "message": "two"}]
    logs.assert_native("pattern")


def test_a_date_that_can_be_read_in_two_ways_is_refused(mount):
    line = "03/04/2026 12:30:45 x\n"
    error = Logs(mount, line).error()
    assert line in error and 'time_format="%d/%m/%Y %H:%M:%S" or time_format="%m/%d/%Y' in error
    assert Logs(mount, line, "time_format='%m/%d/%Y %H:%M:%S'").column("time") == [
        "2026-03-04T12:30:45+00:00"]

    # Any one date settles it, late in the file or in another of its rotation.
    logs = Logs(mount, {"a.log.1": line * 1000 + line.replace("03/", "13/"), "a.log": line})
    assert logs.column("time")[-1] == "2026-04-03T12:30:45+00:00"


@pytest.mark.parametrize("text, options, message", [
    ("name,age\nann,5\n", "", "first line is\n  in logs"),
    ("2026-03-14 12:30:45 x\n", "'access'", "the format access does not fit"),
    ("2026-03-14 12:30:45 x\n", "'apache'", "format is one of json, access"),
    ("2026-03-14 12:30:45 x\n", "r'(?P<when>.*)'", "needs a group for the time"),
    ("2026-03-14 12:30:45 x\n", "since='15m'", 'an offset from now such as "-15m"'),
    ("2026-03-14 12:30:45 x\n", "tz='Mars/Olympus'", "no zone that this machine knows"),
    ("2026-03-14 12:30:45 CST x\n", "", "CST is not a name that the zone in use has"),
])
def test_what_cannot_be_read_is_explained(mount, text, options, message):
    assert message in Logs(mount, text, options).error()


def test_a_missing_year_is_right_across_new_year(mount):
    def days(*dates):
        return "".join(f"{date} 10:00:00 h p: x\n" for date in dates)

    files = {"m.3": days("Feb 29"), "m.2.gz": days("Jan  2", "Dec 30"),
             "m.1": days("Dec 31", "Jan  1"), "m": days("Jan  2")}
    changed = {"m.3": "2024-03-01", "m.2.gz": "2025-12-30", "m.1": "2026-01-01", "m": "2026-01-02"}
    assert [time[:10] for time in Logs(mount, files, modified=changed).column("time")] == [
        "2024-02-29", "2025-01-02", "2025-12-30", "2025-12-31", "2026-01-01", "2026-01-02"]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns"])
def test_times_without_a_zone_get_the_offsets_that_zoneinfo_gives(mount, zone):
    start = datetime(2026, 1, 1, tzinfo=timezone.utc)
    moments = [(start + timedelta(days=day, minutes=10 * n)).astimezone(ZoneInfo(zone))
               for day in (0, 66, 87, 297, 304) for n in range(144)]
    sure = [each for each in moments
            if each.replace(fold=0).utcoffset() == each.replace(fold=1).utcoffset()]
    logs = Logs(mount, "".join(f"{each:%F %T} x\n" for each in sure), f"tz='{zone}'")
    assert logs.column("time") == [each.isoformat() for each in sure]
    assert "warnings: 0" in logs.file("status")
    logs.assert_native("text")

    counted = Logs(mount, "".join(f'{{"ts": {each.timestamp()}}}\n' for each in moments),
                   f"tz='{zone}'")
    assert counted.column("time") == [each.isoformat() for each in moments]


def test_an_hour_that_the_clocks_repeat_gives_a_warning_unless_it_is_named(mount):
    logs = Logs(mount, "2026-11-01 01:30:00 x\n", "tz='America/Chicago'")
    assert logs.column("time") == ["2026-11-01T01:30:00-05:00"]
    assert "an hour that the clocks repeated" in logs.file("log")

    logs = Logs(mount, "2026-11-01 01:30:00 CST x\n", "tz='America/Chicago'")
    assert logs.column("time") == ["2026-11-01T01:30:00-06:00"] and logs.file("log") == ""


def test_the_local_zone_is_the_default(tmp_path):
    with Mount(tmp_path, environment={"TZ": "Europe/Berlin"}) as mount:
        logs = Logs(mount, "2026-01-14 12:00:00 x\n2026-07-14 12:00:00 x\n")
        assert logs.column("time") == ["2026-01-14T12:00:00+01:00", "2026-07-14T12:00:00+02:00"]


@pytest.mark.parametrize("options, kept", [
    ("since='2026-03-14T12:00+01:00'", ["11", "12", "13"]),
    ("since=datetime(2026, 3, 14, 11), until='2026-03-14 13:00', tz='+02:00'", ["11", "12"]),
    ("until=date(2026, 3, 14)", []),
])
def test_a_window_has_its_start_and_not_its_end(mount, options, kept):
    text = "".join(f"2026-03-14 {hour}:00:00 {hour}\n" for hour in range(10, 14))
    assert Logs(mount, text, options).column("message") == kept


def test_a_window_may_be_given_from_now(mount):
    text = "".join(f"{int(time.time()) - 60 * age} {age}\n" for age in (200, 80, 30, 1))
    assert Logs(mount, text, "since='-1h30m', until='-10m'").column("message") == ["80", "30"]


def test_a_new_window_parses_nothing_and_a_rotation_keeps_what_is_stored(mount):
    def lines(hour):
        return "".join(f'h - - [14/Mar/2026:{hour}:{n // 60:02}:{n % 60:02} +0000] '
                       f'"GET /{n} HTTP/1.1" 200 5 "-" "{"agent " * 9}"\n' for n in range(3600))

    def count(since):
        before = int(mount.stats()["input_bytes_read"])
        mount.script(logs.name, f"sc.logFile('{logs.name}', since='2026-03-14 {since}').count()")
        return int(mount.read(logs.name)), int(mount.stats()["input_bytes_read"]) - before

    logs = Logs(mount, lines(10))
    assert count("10:00") == (3600, len(lines(10)))
    assert count("10:55") == (300, 0)
    (logs.folder / "a.log").rename(logs.folder / "a.log.1")
    (logs.folder / "a.log").write_text(lines(11))
    entries, parsed = count("10:59")
    assert entries == 3660 and parsed < len(lines(10)) + len(lines(11))
