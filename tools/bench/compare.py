"""The scripts in workloads/, from cold, against other tools and against themselves."""

import statistics
import subprocess
from pathlib import Path

import chart
from harness import HERE, WORKLOADS, Bench, Failure, Run, Table, repeat, require_same, take_answer
from memory import Peak

CORE = ["logmine", "longest", "wordcount", "groupsum", "join", "sort", "regex", "jsonl"]
MAIN_PEERS = ["DuckDB", "Polars"]


def all_names() -> list[str]:
    return CORE + sorted({script.stem for script in WORKLOADS.glob("*.py")} - set(CORE))


def core_of(name: str) -> str | None:
    """`groupsum-csvfile` is another spelling of `groupsum`, and has its answer."""
    first = name.split("-")[0]
    return first if first in CORE else None


def script_of(name: str) -> Path:
    return WORKLOADS / f"{name}.py"


def installed_peers(bench: Bench) -> dict[str, list[str]]:
    listing = subprocess.check_output([bench.python, HERE / "peers.py"], text=True)
    return {line.split()[0]: line.split()[1:] for line in listing.splitlines()}


def run_peer(bench: Bench, peer: str, script: Path) -> Run:
    name = script.stem

    def run(sampled: bool) -> Run:
        command = [bench.python, str(HERE / "peers.py"), peer, str(script), str(bench.out)]
        process = subprocess.Popen(command, cwd=bench.data_for(script), text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        peak = Peak(process.pid) if sampled else None
        seconds, complaints = process.communicate()
        mebibytes = peak.stop() if peak else 0
        if process.returncode:
            raise Failure(f"{name} on {peer}: {complaints}")
        return Run(float(seconds), take_answer(bench.out, name == "sort"), mebibytes)

    # The others take so long that they run once, with the page cache already warm.
    return repeat(run, bench.runs if peer in MAIN_PEERS else 0)


def run_ours(bench: Bench, name: str, *options: str, scale: int = 1,
             times: int | None = None) -> Run:
    script = script_of(name)
    ordered = core_of(name) in ("sort", None)
    return bench.rddfs(script, bench.data_for(script, scale), *options, ordered=ordered,
                       times=times)


def times_faster(ours: Run, others: list[Run]) -> float | None:
    return min(other.seconds for other in others) / ours.seconds if others else None


def show_ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def show_memory(results: dict[str, dict[str, Run]], tools: list[str]) -> None:
    print("\nPeak memory, in MiB:\n")
    table = Table("", *tools)
    for name, runs in results.items():
        table.row(name, *(runs[tool].peak_mebibytes if tool in runs else "" for tool in tools))


def peers(bench: Bench) -> None:
    """Seconds beside the installed peers, and how many times faster rddfs is."""
    installed = installed_peers(bench)
    tools = ["rddfs", "--no-native", *installed]
    table = Table("", *tools, "x DuckDB, Polars", "x PySpark")
    theirs: dict[str, dict[str, Run]] = {}
    results: dict[str, dict[str, Run]] = {}
    ratios = []

    for name in bench.chosen or all_names():
        core = core_of(name)
        if not core:
            continue
        if core not in theirs:
            able = [peer for peer in installed if core in installed[peer]]
            theirs[core] = {peer: run_peer(bench, peer, script_of(core)) for peer in able}

        ours, plain = run_ours(bench, name), run_ours(bench, name, "--no-native", times=0)
        runs = results[name] = {"rddfs": ours, "--no-native": plain, **theirs[core]}
        for tool, run in runs.items():
            require_same(f"{name} on rddfs and {tool}", ours.answer, run.answer)

        ratio = times_faster(ours, [runs[peer] for peer in MAIN_PEERS if peer in runs])
        over_spark = times_faster(ours, [runs["PySpark"]] if "PySpark" in runs else [])
        table.row(name, *(f"{runs[tool].seconds:.3f}" if tool in runs else "" for tool in tools),
                  show_ratio(ratio), show_ratio(over_spark))
        if ratio and name == core:
            ratios.append(ratio)

    if ratios:
        print(f"\nAgainst the faster of DuckDB and Polars, on {len(ratios)} workloads: geometric "
              f"mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x.")
    show_memory(results, tools)
    if bench.chart:
        drawn = {name: {tool: runs[tool].seconds for tool in ["rddfs", *MAIN_PEERS] if tool in runs}
                 for name, runs in results.items() if name in CORE and runs.keys() & MAIN_PEERS}
        bench.chart.write_text(chart.draw(f"Seconds for {bench.mebibytes} MiB, from cold", drawn))


def native(bench: Bench) -> None:
    """Seconds for the workloads that have no peer, natively and in CPython."""
    table = Table("", "native", "--no-native", "ratio", "records_python", "peak MiB")
    for name in bench.chosen or [name for name in all_names() if not core_of(name)]:
        fast, slow = run_ours(bench, name), run_ours(bench, name, "--no-native", times=0)
        require_same(f"{name} with and without --no-native", fast.answer, slow.answer)
        table.row(name, f"{fast.seconds:.3f}", f"{slow.seconds:.3f}",
                  show_ratio(times_faster(fast, [slow])), fast.records_python, fast.peak_mebibytes)


def workers(bench: Bench) -> None:
    """Seconds with two workers against one."""
    table = Table("", "one", "two", "ratio")
    for name in bench.chosen or CORE:
        one, two = (run_ours(bench, name, "--workers", count) for count in "12")
        require_same(f"{name} with one worker and with two", one.answer, two.answer)
        table.row(name, f"{one.seconds:.3f}", f"{two.seconds:.3f}",
                  show_ratio(times_faster(two, [one])))


def scale(bench: Bench) -> None:
    """Seconds and peak memory for ten times the input, with 64 MiB of cache and for each task."""
    limits = "--cache-memory", "64M", "--task-memory", "64M"
    table = Table("", "1x", "10x", "ratio", "MiB at 1x", "MiB at 10x")
    for name in bench.chosen or ["logmine", "longest", "wordcount", "sort"]:
        small = run_ours(bench, name, *limits)
        large = run_ours(bench, name, *limits, scale=10, times=1)
        table.row(name, f"{small.seconds:.3f}", f"{large.seconds:.3f}",
                  show_ratio(times_faster(small, [large])), small.peak_mebibytes,
                  large.peak_mebibytes)
