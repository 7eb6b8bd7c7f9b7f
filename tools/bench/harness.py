"""What every section uses: inputs, fresh mounts, repeated runs and tables."""

import hashlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from memory import Peak

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
INPUTS = ["app.log", "text.txt", "sales.csv", "events.jsonl", "customers.csv", "access.log",
          "orders.csv", "spans.jsonl"]


class Failure(Exception):
    """Something gave no answer or a wrong one, so its time means nothing."""


@dataclass
class Run:
    seconds: float
    answer: str
    peak_mebibytes: int = 0
    records_python: int = 0


def shell(command: str, *arguments: object) -> float:
    """Runs a command, with the arguments as $1 and on, and gives the seconds that it took."""
    start = time.perf_counter()
    subprocess.run(["sh", "-c", command, "sh", *map(str, arguments)], check=True)
    return time.perf_counter() - start


def take_answer(out: Path, ordered: bool) -> str:
    """Removes a result and gives its digest."""
    with out.open("rb") as file:
        out.unlink()
        if ordered:
            return hashlib.file_digest(file, "sha1").hexdigest()
        return hashlib.sha1(b"".join(sorted(file))).hexdigest()


def require_same(what: str, first: object, second: object) -> None:
    if first != second:
        raise Failure(f"{what}: the answers differ")


def repeat(run: Callable[[bool], Run], times: int) -> Run:
    """A first run warms the page cache and samples memory, and the median of the rest counts."""
    first = run(True)
    rest = [run(False) for _ in range(times)]
    for later in rest:
        require_same("two runs of one job", first.answer, later.answer)
    first.seconds = statistics.median(each.seconds for each in rest or [first])
    return first


class Table:
    """Prints Markdown, a row as soon as it is known."""

    def __init__(self, *headings: str) -> None:
        self._widths = [max(len(heading), 7) for heading in headings]
        self._widths[0] = 24
        self.row(*headings)
        self.row(*("-" * width for width in self._widths))

    def row(self, name: str, *cells: object) -> None:
        rest = (str(cell).rjust(width) for cell, width in zip(cells, self._widths[1:]))
        print("|", " | ".join([name.ljust(self._widths[0]), *rest]), "|", flush=True)


@dataclass
class Mount:
    path: Path
    pid: int

    def counter(self, key: str) -> int:
        lines = (self.path / "sys/stats").read_text().splitlines()
        return int(next(line for line in lines if line.startswith(f"{key}:")).split()[1])

    def read(self, name: str, out: Path, script: Path | None = None, reader: str = "cat") -> float:
        """Times saving a script, if one is given, and then reading its file."""
        save = 'cp "$4" "$1/ctl/$2.py" && ' if script else ""
        try:
            return shell(f'{save}{reader} "$1/$2" >"$3"', self.path, name, out, script)
        except subprocess.CalledProcessError:
            raise Failure(f"{name}: {(self.path / f'{name}.rdd/error').read_text()}") from None


@dataclass
class Bench:
    build: Path
    work: Path  # is removed afterwards
    mebibytes: int
    runs: int
    given_data: Path | None
    python: str  # the peers'
    chosen: list[str]  # workloads, or none for each section's own choice
    chart: Path | None

    @property
    def out(self) -> Path:
        return self.work / "out"

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.runs))

    def script(self, text: str) -> Path:
        path = self.work / "script.py"
        path.write_text(text + "\n")
        return path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.work))

    def data(self, names: Sequence[str], scale: int = 1) -> Path:
        """The folder that has these inputs. Those generated stay for the next time."""
        if self.given_data and scale == 1:
            return self.given_data

        folder = self.build / "bench" / f"data-{self.mebibytes * scale}"
        folder.mkdir(exist_ok=True)
        for name in names:
            if not (folder / name).exists():
                shell('"$1" "$2" "$3" >"$4.new" && sync "$4.new" && mv "$4.new" "$4"',
                      self.build / "bench/generate", name, self.mebibytes * scale, folder / name)
        return folder

    def data_for(self, script: Path, scale: int = 1) -> Path:
        return self.data([name for name in INPUTS if name in script.read_text()], scale)

    @contextmanager
    def mount(self, source: Path, *options: str) -> Iterator[Mount]:
        """A running mount whose cache is empty."""
        folder = self.folder()
        path = folder / "mnt"
        path.mkdir()
        daemon = subprocess.Popen([self.build / "bin/rddfs", "-f", "--ctl", folder / "ctl",
                                   "--cache-dir", folder / "cache", *options, source, path])
        try:
            while not os.path.ismount(path):
                if daemon.poll() is not None:
                    raise Failure("rddfs did not mount")
                time.sleep(0.01)
            yield Mount(path, daemon.pid)
        finally:
            daemon.terminate()
            daemon.wait()
            shutil.rmtree(folder)

    def rddfs(self, script: Path, source: Path, *options: str, ordered: bool = True,
              times: int | None = None) -> Run:
        """A script from cold."""

        def run(sampled: bool) -> Run:
            with self.mount(source, *options) as mount:
                before = mount.counter("records_python")
                peak = Peak(mount.pid) if sampled else None
                seconds = mount.read(script.stem, self.out, script)
                mebibytes = peak.stop() if peak else 0
                records = mount.counter("records_python") - before
            return Run(seconds, take_answer(self.out, ordered), mebibytes, records)

        return repeat(run, self.runs if times is None else times)
