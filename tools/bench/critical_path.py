"""What sixteen cores could gain, worked out from processor times on a machine that has fewer."""

import heapq
import os
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from compare import CORE, script_of
from harness import Bench, Table

WORKERS = 16
SCALE = 4
_CHILDREN_TICKS = slice(13, 15)  # of /proc/PID/stat, after the command's name


@dataclass
class Task:
    job: int
    number: int
    seconds: float
    inputs: list[int]


def read_trace(path: Path) -> list[Task]:
    rows = [[*map(int, line.split())] for line in path.read_text().splitlines()]
    return [Task(job, number, time / 1e9, inputs) for job, number, time, *inputs in rows]


def schedule(tasks: list[Task]) -> float:
    """How long one job's tasks take if each starts, in order, as soon as a core is free."""
    waiting = sorted(tasks, key=lambda task: task.number)
    unfinished = {task.number for task in tasks}
    running: list[tuple[float, int]] = []
    now = 0.0
    while unfinished:
        ready = [task for task in waiting if unfinished.isdisjoint(task.inputs)]
        for task in ready[:WORKERS - len(running)]:
            waiting.remove(task)
            heapq.heappush(running, (now + task.seconds, task.number))
        now, number = heapq.heappop(running)
        unfinished.remove(number)
    return now


def processor_seconds(pid: int) -> float:
    """Of a process and all its descendants, living or reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    reaped = sum(map(int, fields[_CHILDREN_TICKS])) / os.sysconf("SC_CLK_TCK")
    own = time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() makes it
    children = [child for file in Path(f"/proc/{pid}/task").glob("*/children")
                for child in file.read_text().split()]
    return own + reaped + sum(processor_seconds(int(child)) for child in children)


def measure(bench: Bench, name: str) -> tuple[float, float, float, float]:
    """Tasks, their processor time, the time of their schedule, and all other processor time."""
    script, trace = script_of(name), bench.work / "trace"
    options = ["--workers", str(WORKERS), "--cache-disk", "0"]
    with mock.patch.dict(os.environ, RDDFS_TRACE=str(trace)), \
            bench.mount(bench.data_for(script, SCALE), *options) as mount:
        trace.unlink(missing_ok=True)
        before = processor_seconds(mount.pid)
        mount.read(name, Path(os.devnull), script)
        total = processor_seconds(mount.pid) - before
        tasks = read_trace(trace)

    in_tasks = sum(task.seconds for task in tasks)
    jobs = {task.job for task in tasks}
    path = sum(schedule([task for task in tasks if task.job == job]) for job in jobs)
    return len(tasks), in_tasks, path, max(total - in_tasks, 0)


def critical_path(bench: Bench) -> None:
    """Sixteen workers on four times the input: a bound from processor times, not a measurement."""
    table = Table("", "tasks", "in tasks", "on 16 cores", "outside", "bound", "if none overlaps")
    for name in bench.chosen or CORE:
        runs = [measure(bench, name) for _ in range(bench.runs)]
        tasks, in_tasks, path, outside = (float(statistics.median(each)) for each in zip(*runs))
        total = in_tasks + outside
        table.row(name, round(tasks), f"{in_tasks:.3f}", f"{path:.3f}", f"{outside:.3f}",
                  f"{total / max(path, outside, total / WORKERS):.1f}x",
                  f"{total / (path + outside):.1f}x")
    print("\nSeconds of processor time. Outside of tasks are the script, the forks, the planning\n"
          "and the serving of the file, which overlap with tasks only in part.")
