"""What is not a workload's throughput: latency, cached reads, appends and small things."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from harness import WORKLOADS, Bench, require_same, shell, take_answer

DEV_NULL = Path(os.devnull)
OPENS = 50

# Each could cost the square of its input files: a script, and which of its files are read.
WIDE_JOBS = {
    "a sort": ('sc.textFile("files").sortBy(str)', "data"),
    "an accumulator before a shuffle": (
        'seen = sc.accumulator(0)\nsc.textFile("files").map(lambda l: seen.add(1) or l).distinct()',
        "data"),
    "a side file each": (
        'sc.textFile("files").map(lambda l: open("files/" + l[5:]).read()[:-1]).distinct()',
        "data"),
    "cat parts/*": ('sc.textFile("files").distinct()', "parts/*"),
}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms"


def small_files(bench: Bench, at_full_size: int) -> tuple[Path, int]:
    """A folder whose `files` each hold one line. There are fewer when the inputs are small."""
    count = at_full_size * min(bench.mebibytes, 256) // 256
    source = bench.folder()
    (source / "files").mkdir()
    for number in range(count):
        (source / "files" / str(number)).write_text(f"line {number}\n")
    return source, count


def latency(bench: Bench) -> None:
    """From saving a new script to its first line."""

    def first_line() -> float:
        with bench.mount(bench.data(["app.log"])) as mount:
            return mount.read("logmine", bench.out, WORKLOADS / "logmine.py", reader="head -1")

    print(milliseconds(bench.median(first_line)))


def cached(bench: Bench) -> None:
    """Reading a cached file, against the same bytes on tmpfs."""
    source = bench.data(["text.txt"])
    with bench.mount(source) as mount, tempfile.NamedTemporaryFile(dir="/dev/shm") as copy:
        mount.read("copy", Path(copy.name), bench.script('sc.textFile("text.txt")'))
        shell('cmp "$1" "$2"', copy.name, source / "text.txt")
        ours = bench.median(lambda: mount.read("copy", DEV_NULL))
        theirs = bench.median(lambda: shell('cat "$1" >/dev/null', copy.name))
    print(f"rddfs {milliseconds(ours)}, tmpfs {milliseconds(theirs)}: "
          f"{theirs / ours:.2f} of its speed")


def append(bench: Bench, scale: int = 1) -> None:
    """Word count after the input grows by 1%, against from cold."""
    script, source = WORKLOADS / "wordcount.py", bench.folder()
    text = Path(shutil.copy(bench.data(["text.txt"], scale) / "text.txt", source))
    text.chmod(0o600)
    size = text.stat().st_size
    with text.open("rb") as file:
        extra = b"".join(file.readlines(size // 100))

    def after_append() -> float:
        os.truncate(text, size)
        with bench.mount(source) as mount:
            mount.read(script.stem, DEV_NULL, script)
            with text.open("ab") as file:
                file.write(extra)
            return mount.read(script.stem, bench.out)

    warm = bench.median(after_append)
    answer = take_answer(bench.out, ordered=False)
    cold = bench.rddfs(script, source, ordered=False)
    require_same("word count after an append and from cold", answer, cold.answer)
    print(f"{size >> 20} MiB: {warm:.3f} s against {cold.seconds:.3f} s, "
          f"{cold.seconds / warm:.1f}x faster")
    shutil.rmtree(source)


def append_at_scale(bench: Bench) -> None:
    """Word count after ten times the input grows by 1%, against from cold."""
    append(bench, scale=10)


def time_opening(path: Path) -> float:
    start = time.perf_counter()
    descriptor = os.open(path, os.O_RDONLY)
    os.read(descriptor, 1)
    os.close(descriptor)
    return time.perf_counter() - start


def reopen(bench: Bench) -> None:
    """Opening an unchanged, cached dataset and reading a byte."""
    many, count = small_files(bench, 10_000)
    for source, path, inputs in (bench.data(["app.log"]), "app.log", 1), (many, "files", count):
        with bench.mount(source) as mount:
            mount.read("lines", DEV_NULL, bench.script(f"sc.textFile({path!r})"))
            seconds = statistics.median(time_opening(mount.path / "lines") for _ in range(OPENS))
        print(f"{inputs:,} input{'s' * (inputs > 1)}: {milliseconds(seconds)}")


def count_lines(bench: Bench, source: Path, path: str, expected: int) -> float:
    ours = bench.rddfs(bench.script(f"sc.textFile({path!r}).count()"), source)
    bench.out.write_text(f"{expected}\n")
    require_same(f"the lines of {path}", ours.answer, take_answer(bench.out, ordered=True))
    return ours.seconds


def gzip(bench: Bench) -> None:
    """Counting the lines of one gzip file, against zcat."""
    log, source = bench.data(["app.log"]) / "app.log", bench.folder()
    shell('gzip <"$1" >"$2/app.log.gz"', log, source)
    ours = count_lines(bench, source, "app.log.gz", log.read_bytes().count(b"\n"))
    theirs = bench.median(lambda: shell('zcat "$1/app.log.gz" >/dev/null', source))
    print(f"rddfs {ours:.3f} s, zcat {theirs:.3f} s: {theirs / ours:.1f}x faster")


def files(bench: Bench) -> None:
    """Counting the lines of very many small files, against cat."""
    source, count = small_files(bench, 100_000)
    ours = count_lines(bench, source, "files", count)
    theirs = bench.median(lambda: shell('find "$1" -type f -exec cat {} + >/dev/null', source))
    print(f"{count:,} files: rddfs {ours:.3f} s, cat {theirs:.3f} s: "
          f"{(ours - theirs) / count * 1000:.3f} ms more for each")


def submit(bench: Bench, program: str, expected: int) -> float:
    command = '"$1/bin/rddfs-submit" --cache-dir "$2/cache" "$3" >"$4"'
    script = bench.script(program)
    seconds = bench.median(lambda: shell(command, bench.build, bench.work, script, bench.out))
    require_same(program, bench.out.read_text(), f"{expected}\n")
    return seconds


def shuffle(bench: Bench) -> None:
    """A shuffle of 2,000 nearly empty partitions into 2,000, under rddfs-submit."""
    program = "sc.range(2000, numSlices=2000).map(lambda n: (n, n)).reduceByKey(max, 2000).count()"
    print(f"{submit(bench, program, 2000):.3f} s")


def time_wide_job(bench: Bench, source: Path, program: str, pattern: str) -> float:
    with bench.mount(source) as mount:
        (mount.path / "ctl/wide.py").write_text(program)
        seconds = shell(f'cd "$1" && cat {pattern} >"$2"', mount.path / "wide.rdd", bench.out)
    require_same(program, sorted(bench.out.read_text().splitlines()),
                 sorted(f"line {name}" for name in os.listdir(source / "files")))
    return seconds


def growth(bench: Bench) -> None:
    """Wide jobs on one-line files, and on ten times as many."""
    (few, _), (many, count) = small_files(bench, 3_000), small_files(bench, 30_000)
    for title, job in WIDE_JOBS.items():
        short = bench.median(lambda: time_wide_job(bench, few, *job))
        long = time_wide_job(bench, many, *job)
        print(f"{title}: {short:.2f} s, and {long:.2f} s on {count:,}: {long / short:.1f}x")


def start(bench: Bench) -> None:
    """A small program under rddfs-submit, from start to exit."""
    print(milliseconds(submit(bench, "sc.range(100).map(lambda n: 2 * n).sum()", 9900)))
