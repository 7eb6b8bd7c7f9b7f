"""Shell scripts as datasets, and datasets with arguments."""

import os
import re
import time
from pathlib import Path

from harness import Bench, Table, require_same, shell, take_answer

COMMANDS = ["grep Error", "grep -i 'error.*hdfs'", "grep -E '[0-9]{4} ?ms'"]
ARGUMENTS = 10_000


def time_each(bench: Bench, source: Path, command: str) -> float:
    with bench.mount(source) as mount:
        (mount.path / "ctl/found.rdd.sh").write_text(f"# each: app.log\n{command}\n")
        return mount.read("found", bench.out)


def each(bench: Bench) -> None:
    """A shell script on each partition, from cold, against the same command on the whole file."""
    source = bench.data(["app.log"])
    table = Table("command", "rddfs", "alone", "ratio")
    for command in COMMANDS:
        ours = bench.median(lambda: time_each(bench, source, command))
        answer = take_answer(bench.out, ordered=True)
        theirs = bench.median(lambda: shell(f'{command} "$1/app.log" >"$2"', source, bench.out))
        require_same(command, answer, take_answer(bench.out, ordered=True))
        table.row(command, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}x")


def resident_mebibytes(pid: int) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def arguments(bench: Bench) -> None:
    """The daemon's memory while one script is read with ever new arguments, in a small cache."""
    count = ARGUMENTS * min(bench.mebibytes, 256) // 256
    table = Table("arguments so far", "MiB", "ms each")
    with bench.mount(bench.folder(), "--cache-memory", "1M", "--cache-disk", "1M") as mount:
        (mount.path / "ctl/echo.py").write_text("import sys\nsys.argv[1:]\n")
        for numbers in (range(count * part // 4, count * (part + 1) // 4) for part in range(4)):
            start = time.perf_counter()
            for number in numbers:
                path = os.path.join(mount.path, f"echo.rdd/args/{number}")
                require_same(path, Path(path).read_text(), f"{number}\n")
            table.row(f"{numbers.stop:,}", f"{resident_mebibytes(mount.pid):.1f}",
                      f"{(time.perf_counter() - start) * 1000 / len(numbers):.1f}")
