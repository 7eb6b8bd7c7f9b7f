"""Scripts as people write them, each beside its SQL in DuckDB."""

import statistics
from pathlib import Path

import compare
from harness import HERE, Bench, Table, require_same


def beside_sql(bench: Bench, folder: Path) -> None:
    has_duckdb = "DuckDB" in compare.installed_peers(bench)
    table = Table("", "rddfs", "DuckDB", "--no-native", "x DuckDB", "records_python")
    ratios = []
    for script in sorted(folder.glob("*.py")):
        data = bench.data_for(script)
        ours = bench.rddfs(script, data, ordered=False)
        slow = bench.rddfs(script, data, "--no-native", ordered=False, times=0)
        require_same(f"{script.stem} with and without --no-native", ours.answer, slow.answer)

        theirs = [compare.run_peer(bench, "DuckDB", script)] if has_duckdb else []
        for run in theirs:
            require_same(f"{script.stem} on rddfs and DuckDB", ours.answer, run.answer)
            ratios.append(run.seconds / ours.seconds)
        table.row(script.stem, f"{ours.seconds:.3f}", f"{theirs[0].seconds:.3f}" if theirs else "",
                  f"{slow.seconds:.3f}", compare.show_ratio(compare.times_faster(ours, theirs)),
                  ours.records_python)

    if ratios:
        print(f"\nAgainst DuckDB: geometric mean {statistics.geometric_mean(ratios):.2f}x, "
              f"least {min(ratios):.2f}x.")


def everyday(bench: Bench) -> None:
    """Seconds for scripts with classes, times and caught exceptions, beside DuckDB and CPython."""
    beside_sql(bench, HERE / "everyday")


def everyday_more(bench: Bench) -> None:
    """The same for a dozen more, written without a thought for what runs natively."""
    beside_sql(bench, HERE / "everyday_more")


def untuned(bench: Bench) -> None:
    """The same for short lambdas that are kept out of all profiling."""
    beside_sql(bench, HERE / "untuned")
