"""Measures rddfs, and checks every answer. Run it as: make bench BENCH='ARGUMENTS'

$BENCH_PYTHON is a Python that has the peers (duckdb, polars, pyspark); those that it lacks are left
out. $BENCH_DATA is a folder that has the inputs already. Times are medians, from an empty cache,
with the inputs in the page cache and without any tool's start.
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import compare
import critical_path
import everyday_scripts
import later_questions
import live_logs
import parquet
import pipelines
import scenarios
from harness import Bench, Failure

Section = Callable[[Bench], None]

DEFAULT: dict[str, Section] = {
    "peers": compare.peers,
    "everyday": everyday_scripts.everyday,
    "everyday-more": everyday_scripts.everyday_more,
    "untuned": everyday_scripts.untuned,
    "questions": later_questions.questions,
    "questions-json": later_questions.questions_json,
    "questions-parquet": later_questions.questions_parquet,
    "search": later_questions.search,
    "native": compare.native,
    "workers": compare.workers,
    "critical-path": critical_path.critical_path,
    "latency": scenarios.latency,
    "cached": scenarios.cached,
    "append": scenarios.append,
    "live": live_logs.live,
    "follow": live_logs.follow,
    "reopen": scenarios.reopen,
    "gzip": scenarios.gzip,
    "parquet": parquet.parquet,
    "files": scenarios.files,
    "shuffle": scenarios.shuffle,
    "growth": scenarios.growth,
    "start": scenarios.start,
    "each": pipelines.each,
}
LARGE: dict[str, Section] = {
    "scale": compare.scale,
    "questions-scale": later_questions.questions_at_scale,
    "append-scale": scenarios.append_at_scale,
    "arguments": pipelines.arguments,
    "live-scale": live_logs.live_at_scale,
    "level": live_logs.level,
}
SECTIONS = DEFAULT | LARGE


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:19}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="bench", description=__doc__, epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a section, or a script in tools/bench/workloads without its .py")
    parser.add_argument("--size", type=positive, default=256, help="of each input, in MiB (256)")
    parser.add_argument("--runs", type=positive, default=5, help="to take the median of (5)")
    parser.add_argument("--large", action="store_true", help="add the sections at ten times that")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the peers section in")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")

    arguments = parser.parse_intermixed_args()
    for name in set(arguments.names) - {*SECTIONS, *compare.all_names()}:
        parser.error(f"{name} is neither a section nor a workload")
    return arguments


def choose_sections(names: list[str], large: bool) -> list[str]:
    sections = [name for name in names if name in SECTIONS]
    if not names:
        sections = [*DEFAULT]
    elif not sections:
        sections = sorted({"peers" if compare.core_of(name) else "native" for name in names})
    return [*dict.fromkeys(sections + [*LARGE] * large)]


def describe(bench: Bench) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"inputs of {bench.mebibytes} MiB, medians of {bench.runs} runs.")


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    given = Path(os.environ["BENCH_DATA"]).resolve() if os.environ.get("BENCH_DATA") else None
    failed = False

    with tempfile.TemporaryDirectory(dir=build / "bench") as work:
        bench = Bench(
            build=build,
            work=Path(work),
            mebibytes=(given / "text.txt").stat().st_size >> 20 if given else arguments.size,
            runs=arguments.runs,
            given_data=given,
            python=os.environ.get("BENCH_PYTHON") or sys.executable,
            chosen=[name for name in arguments.names if name not in SECTIONS],
            chart=arguments.chart,
        )
        print(describe(bench))
        for name in choose_sections(arguments.names, arguments.large):
            print(f"\n## {name}: {SECTIONS[name].__doc__}\n", flush=True)
            try:
                SECTIONS[name](bench)
            except (Failure, subprocess.CalledProcessError) as failure:
                print(f"FAILED: {failure}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
