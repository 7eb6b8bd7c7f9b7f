"""Logs that grow while they are read: what a read costs after an append, and following."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Mount, Table, require_same
from scenarios import milliseconds

LINES_PER_APPEND = 100
READS = 30
SMALL_LOG = 2 << 20
COUNT_BY_LEVEL = """pairs = sc.textFile("app.log", live={live}).map(lambda line: (line[:4], 1))
pairs.reduceByKey(lambda a, b: a + b)"""


@dataclass
class GrowingLog:
    mount: Mount
    path: Path
    more: bytes

    def append(self) -> None:
        with self.path.open("ab") as file:
            file.write(self.more)

    def read(self) -> bytes:
        with (self.mount.path / "result").open("rb") as file:
            return file.read()

    def time_append_and_read(self) -> float:
        self.append()
        start = time.perf_counter()
        self.read()
        return time.perf_counter() - start


@contextmanager
def growing_log(bench: Bench, script: str, scale: int = 1, size: int = 0) -> Iterator[GrowingLog]:
    """A copy of the log, or of its start, beneath a dataset whose answer is checked at the end."""
    source, original = bench.folder(), bench.data(["app.log"], scale) / "app.log"
    path = source / "app.log"
    with original.open("rb") as file:
        more = b"".join(file.readline() for _ in range(LINES_PER_APPEND))
        if size:
            path.write_bytes(b"".join(file.readlines(size)))
        else:
            shutil.copyfile(original, path)

    with bench.mount(source) as mount:
        (mount.path / "ctl/result.py").write_text(script)
        log = GrowingLog(mount, path, more)
        log.read()
        yield log
        answer = log.read()
    with bench.mount(source) as mount:
        (mount.path / "ctl/result.py").write_text(script)
        require_same("after appends and from cold", answer, GrowingLog(mount, path, more).read())
    shutil.rmtree(source)


def measure_appends(bench: Bench, table: Table, is_live: bool, scale: int, size: int = 0) -> float:
    with growing_log(bench, COUNT_BY_LEVEL.format(live=is_live), scale, size) as log:
        times, parsed = [], []
        for _ in range(READS):
            before = log.mount.counter("input_bytes_read")
            times.append(log.time_append_and_read())
            parsed.append(log.mount.counter("input_bytes_read") - before)
        title = f"{log.path.stat().st_size >> 20} MiB{', live' * is_live}"
    table.row(title, milliseconds(statistics.median(times)), f"{max(parsed):,}")
    return statistics.median(times)


def live(bench: Bench, scale: int = 1) -> None:
    """A count by key after 100 more lines, on a small log and a large one."""
    table = Table("log", "read after", "most bytes parsed")
    small = measure_appends(bench, table, True, scale, SMALL_LOG)
    large = measure_appends(bench, table, True, scale)
    measure_appends(bench, table, False, scale)
    print(f"\nlive, large against small: {large / small:.2f}x")


def live_at_scale(bench: Bench) -> None:
    """The same as `live`, on ten times the log."""
    live(bench, scale=10)


def anonymous_mebibytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:")) / 1024


def level(bench: Bench) -> None:
    """10,000 appends to a live log, each followed by a read."""
    rounds = 10
    appends = max(1, 10_000 * min(bench.mebibytes, 256) // 256 // rounds)
    table = Table("appends", "read after", "most bytes parsed", "daemon MiB", "cache entries")
    with growing_log(bench, COUNT_BY_LEVEL.format(live=True), size=SMALL_LOG) as log:
        for done in range(appends, (rounds + 1) * appends, appends):
            times, parsed = [], [log.mount.counter("input_bytes_read")]
            for _ in range(appends):
                times.append(log.time_append_and_read())
                parsed.append(log.mount.counter("input_bytes_read"))
            most = max(after - before for before, after in zip(parsed, parsed[1:]))
            table.row(f"{done:,}", milliseconds(statistics.median(times)), f"{most:,}",
                      f"{anonymous_mebibytes(log.mount.pid):.1f}",
                      log.mount.counter("cache_entries"))


def time_following(log: GrowingLog, command: list[str | Path], appends: int) -> list[float]:
    """The appends are spread over a second, since tail looks for more only that often."""
    delays = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
        assert follower.stdout
        try:
            for number in range(-1, appends):
                time.sleep(0.2 + (number + 0.5) / appends)
                line = f"Marker {time.time_ns()}\n".encode()
                with log.path.open("ab") as file:
                    file.write(line)
                start = time.perf_counter()
                require_same("the line followed", line,
                             next((got for got in follower.stdout if got == line), None))
                delays.append(time.perf_counter() - start)
        finally:
            follower.terminate()
    return delays[1:]


def follow(bench: Bench) -> None:
    """From an append to the follower's line."""
    script = 'sc.textFile("app.log", live=True).filter(lambda line: line.startswith("Marker"))'
    with growing_log(bench, script) as log:
        result = log.mount.path / "result"
        commands: dict[str, list[str | Path]] = {
            "cat follow": ["cat", os.fspath(result) + ".rdd/follow"],
            "tail -f": ["tail", "-f", result]}
        for title, command in commands.items():
            delays = time_following(log, command, 2 * bench.runs)
            print(f"{title}: {milliseconds(statistics.median(delays))}, "
                  f"at most {milliseconds(max(delays))}")
