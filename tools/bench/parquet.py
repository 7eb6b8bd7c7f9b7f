"""Reading and writing Parquet, beside DuckDB."""

import subprocess
from pathlib import Path

from compare import show_ratio
from harness import HERE, Bench, Run, Table, repeat, require_same, take_answer

READ = """
sales = sc.parquetFile("sales.parquet", columns=["store", "quantity", "price"])
pairs = sales.map(lambda row: (row["store"], (row["quantity"], row["price"])))
pairs.reduceByKey(lambda a, b: (a[0] + b[0], max(a[1], b[1])))"""
READ_SQL = "select store, sum(quantity), max(price) from 'sales.parquet' group by store"

WRITE = """
sc.csvFile("sales.csv").map(lambda row: {
    "store": row["store"], "customer": row["customer"],
    "quantity": int(row["quantity"]), "price": float(row["price"])})"""
WRITE_SQL = "select store, customer::text as customer, quantity, price from 'sales.csv'"

AS_TEXT = "format csv, header false, delimiter '\t', quote ''"


def copy(bench: Bench, folder: Path, query: str, target: Path, options: str) -> float:
    quoted = str(target).replace("'", "''")
    statement = f"copy ({query}) to '{quoted}' ({options})"
    command = [bench.python, str(HERE / "peers.py"), "SQL", statement]
    return float(subprocess.check_output(command, cwd=folder))


def answer_of(bench: Bench, name: str) -> str:
    """Of the output, which for Parquet is the text of its rows."""
    if name.endswith(".parquet"):
        bench.out.rename(bench.work / name)
        copy(bench, bench.work, f"from '{name}'", bench.out, AS_TEXT)
    return take_answer(bench.out, name.endswith(".parquet"))


def compare(bench: Bench, folder: Path, name: str, script: str, query: str) -> list[Run]:
    def ours(_: bool) -> Run:
        with bench.mount(folder, "--python", bench.python) as mount:
            seconds = mount.read(name, bench.out, bench.script(script))
        return Run(seconds, answer_of(bench, name))

    def theirs(_: bool) -> Run:
        options = "format parquet" if name.endswith(".parquet") else AS_TEXT
        return Run(copy(bench, folder, query, bench.out, options), answer_of(bench, name))

    runs = [repeat(ours, bench.runs), repeat(theirs, bench.runs)]
    require_same(f"{name} on rddfs and DuckDB", *(run.answer for run in runs))
    return runs


def parquet(bench: Bench) -> None:
    """Seconds for groupsum from Parquet, and for CSV to Parquet, beside DuckDB."""
    if subprocess.call([bench.python, "-c", "import duckdb, pyarrow"], stderr=subprocess.DEVNULL):
        print("Left out: $BENCH_PYTHON lacks duckdb or pyarrow.")
        return

    data, converted = bench.data(["sales.csv"]), bench.folder()
    copy(bench, data, "from 'sales.csv'", converted / "sales.parquet", "format parquet")
    table = Table("", "rddfs", "DuckDB", "x DuckDB")
    for title, job in (("Parquet in", (converted, "totals", READ, READ_SQL)),
                       ("Parquet out", (data, "sales.parquet", WRITE, WRITE_SQL))):
        ours, theirs = compare(bench, *job)
        table.row(title, f"{ours.seconds:.3f}", f"{theirs.seconds:.3f}",
                  show_ratio(theirs.seconds / ours.seconds))
