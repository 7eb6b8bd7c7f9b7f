"""Ten questions on one parsed dataset, and new searches of one log, beside DuckDB and ripgrep."""

import shutil
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness import HERE, Bench, Table, require_same, shell, take_answer
from memory import Peak
from parquet import AS_TEXT

SCALE = 4  # times the size of the other sections' inputs
LOG, JSON = HERE / "questions/log", HERE / "questions/json"

LINES = 'sc.textFile("access.log*")'
SEARCHES = {
    "a text": ('lambda line: "10.0.39.{0} " in line', "-F '10.0.39.{0} '"),
    "a pattern": (r'__import__("re").compile(r"orders/77{0}\d* HTTP").search',
                  r"'orders/77{0}\d* HTTP'"),
}


def questions_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.py"))


def ask_rddfs(bench: Bench, folder: Path, source: Path, base: str,
              *options: str) -> tuple[list[float], list[str], int]:
    """Gives each question's seconds and answer, and the peak memory."""
    seconds, answers = [], []
    with bench.mount(source, *options) as mount:
        peak = Peak(mount.pid) if "--cache-memory" in options else None
        (mount.path / "ctl/base.py").write_text(base)
        for script in questions_in(folder):
            seconds.append(mount.read(script.stem, bench.out, script))
            answers.append(take_answer(bench.out, False))
        return seconds, answers, peak.stop() if peak else 0


def run_sql(bench: Bench, source: Path, statements: Sequence[str]) -> list[float]:
    command = [bench.python, str(HERE / "peers.py"), "SQL", *statements]
    return [*map(float, subprocess.check_output(command, cwd=source).split())]


def ask_duckdb(bench: Bench, folder: Path, source: Path,
               base: str) -> tuple[list[float], list[str]]:
    """The first time is that of making `base`."""
    outs = [bench.work / script.stem for script in questions_in(folder)]
    copies = [f"copy ({(folder / out.name).with_suffix('.sql').read_text()}) to '{out}' ({AS_TEXT})"
              for out in outs]
    return run_sql(bench, source, [base, *copies]), [take_answer(out, False) for out in outs]


def medians(runs: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(times) for times in zip(*runs)]


def compare(bench: Bench, title: str, folder: Path, source: Path, base: str = "",
            sql: str = "") -> None:
    options = ["--python", bench.python] if base else []
    base = base or (folder / "base.py").read_text()
    sql = sql or f"create table base as {(folder / 'base.sql').read_text()}"
    our_runs = [ask_rddfs(bench, folder, source, base, *options) for _ in range(bench.runs)]
    their_runs = [ask_duckdb(bench, folder, source, sql) for _ in range(bench.runs)]
    for script, *answers in zip(questions_in(folder), our_runs[0][1], their_runs[0][1]):
        require_same(f"{script.stem} on rddfs and DuckDB", *answers)

    ours = medians([run[0] for run in our_runs])
    load, *theirs = medians([run[0] for run in their_runs])
    table = Table(title, "rddfs", "DuckDB", "x DuckDB")
    for script, our, their in zip(questions_in(folder), ours, [load + theirs[0], *theirs[1:]]):
        table.row(script.stem, f"{our:.3f}", f"{their:.3f}", f"{their / our:.2f}")

    later = statistics.geometric_mean(their / our for our, their in zip(ours[1:], theirs[1:]))
    print(f"\nThe nine later ones: {later:.2f}x DuckDB, by geometric mean. All ten, with the "
          f"load: {(load + sum(theirs)) / sum(ours):.2f}x.\n")


def alone(bench: Bench, name: str, scale: int = SCALE) -> Path:
    """A folder that holds only this input."""
    folder = bench.folder()
    (folder / name).symlink_to(bench.data([name], scale) / name)
    return folder


def gzipped(bench: Bench, source: Path) -> Path:
    folder = bench.folder()
    shell('gzip -c "$1/access.log" >"$2/access.log.gz"', source, folder)
    return folder


def lacks(bench: Bench, modules: str) -> bool:
    if subprocess.call([bench.python, "-c", f"import {modules}"], stderr=subprocess.DEVNULL):
        print(f"Left out: $BENCH_PYTHON must have {modules}.")
        return True
    return False


def questions(bench: Bench) -> None:
    """Seconds for ten questions on a log, plain and gzip, beside DuckDB with a loaded table."""
    if not lacks(bench, "duckdb"):
        source = alone(bench, "access.log")
        compare(bench, "access.log", LOG, source)
        compare(bench, "access.log.gz", LOG, gzipped(bench, source))


def questions_json(bench: Bench) -> None:
    """The same for ten on JSON lines, which are kept out of all profiling."""
    if not lacks(bench, "duckdb"):
        compare(bench, "spans.jsonl", JSON, alone(bench, "spans.jsonl"))


def questions_parquet(bench: Bench) -> None:
    """The ten on the log as a Parquet file, beside DuckDB on the same file."""
    if not lacks(bench, "duckdb, pyarrow"):
        folder = bench.folder()
        run_sql(bench, alone(bench, "access.log"),
                [f"copy ({(LOG / 'base.sql').read_text()}) to '{folder}/access.parquet'"])
        compare(bench, "access.parquet", LOG, folder, 'sc.parquetFile("access.parquet")',
                "create view base as from 'access.parquet'")


def questions_at_scale(bench: Bench) -> None:
    """All ten on a log and on ten times as much, with a cache smaller than its columns."""
    limit = f"{bench.mebibytes // 8}M"
    table = Table("", "seconds", "peak MiB")
    for scale in 1, 10:
        seconds, _, peak = ask_rddfs(bench, LOG, alone(bench, "access.log", scale),
                                     (LOG / "base.py").read_text(), "--cache-memory", limit,
                                     "--cache-disk", limit)
        table.row(f"{bench.mebibytes * scale} MiB", f"{sum(seconds):.1f}", peak)


def search(bench: Bench) -> None:
    """Seconds for a new search of a log that has been read before, beside ripgrep on its text."""
    if not shutil.which("rg"):
        print("Left out: there is no rg.")
        return

    plain = alone(bench, "access.log")
    table = Table("", "rddfs", "ripgrep", "x ripgrep")
    for kind, source in ("plain", plain), ("gzip", gzipped(bench, plain)):
        with bench.mount(source) as mount:
            mount.read("read", bench.out, bench.script(f"{LINES}.count()"))
            for number, (title, (test, arguments)) in enumerate(SEARCHES.items()):
                runs = []
                for sought in range(60, 60 + bench.runs):
                    script = bench.script(f"{LINES}.filter({test.format(sought)})")
                    ours = mount.read(f"search{number}-{sought}", bench.out, script)
                    answer = take_answer(bench.out, True)
                    theirs = shell(f'rg {arguments.format(sought)} "$1" >"$2" || [ $? = 1 ]',
                                   plain / "access.log", bench.out)
                    require_same(title, answer, take_answer(bench.out, True))
                    runs.append([ours, theirs])
                ours, theirs = medians(runs)
                table.row(f"{title}, {kind}", f"{ours:.3f}", f"{theirs:.3f}",
                          f"{theirs / ours:.2f}")
