"""Runs one workload on another tool, in the Python that has it: peers.py PEER SCRIPT OUT.

The inputs are in the working folder. The answer goes to OUT as rddfs would render it, and the
seconds that it took, without the tool's own start, to standard output. Without arguments, this
lists each installed peer and the workloads that it can run. peers.py SQL STATEMENT times DuckDB.
"""

import ast
import functools
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = Callable[[], object]

CORES = len(os.sched_getaffinity(0))
PLAIN = "quote='', header=false, auto_detect=false"
LINES = f"read_csv('app.log', columns={{'l': 'VARCHAR'}}, delim='\x01', {PLAIN})"
TEXT = LINES.replace("app.log", "text.txt")
FIELDS = dict.fromkeys(["level", "ts", "part", "req", "msg"], "VARCHAR")
LOG = f"read_csv('app.log', columns={FIELDS}, delim='\t', {PLAIN})"

ACCESS = {**dict.fromkeys(["ip", "a", "b", "day", "zone", "request"], "VARCHAR"), "status": "INT",
          **dict.fromkeys(["bytes", "referrer", "agent"], "VARCHAR"), "seconds": "DOUBLE"}
ORDERS = {"id": "BIGINT", "placed": "TIMESTAMP", "customer": "VARCHAR", "item": "VARCHAR",
          "quantity": "VARCHAR", "price": "DECIMAL(9,2)"}
SPANS = {"ts": "TIMESTAMP", "user": "VARCHAR", "tags": "VARCHAR[]",
         "http": "STRUCT(status INT, ms INT)", "message": "VARCHAR"}

# What the query beside a script may name in braces.
TABLES = {
    "ACCESS": f"""(select ip, day[2:] || ' ' || zone[:5] as time, status, referrer, agent,
        split_part(request, ' ', 1) as method, split_part(request, ' ', 2) as target,
        coalesce(try_cast(bytes as int), 0) as bytes, (seconds * 1000)::int as ms
        from read_csv('access.log', delim=' ', quote='"', header=false, auto_detect=false,
                      ignore_errors=true, columns={ACCESS}))""",
    "LOG": LOG,
    "TEXT": TEXT,
    "ORDERS": f"read_csv('orders.csv', header=true, auto_detect=false, columns={ORDERS})",
    "SPANS": f"read_ndjson('spans.jsonl', columns={SPANS})",
}

SQL = {
    "logmine": f"select split_part(l, '\t', 4) from {LINES} "
    "where starts_with(l, 'Error') and contains(l, 'HDFS')",
    "longest": f"select max(len(string_split(l, ' '))) from {TEXT}",
    "wordcount": f"select w, count(*) from (select unnest(string_split(l, ' ')) w from {TEXT}) "
    "group by w",
    "groupsum": "select store, sum(quantity), max(price) from 'sales.csv' group by store",
    "join": "select country, sum(quantity) from 'sales.csv' join "
    "read_csv('customers.csv', header=false, names=['customer', 'country']) using (customer) "
    "group by country",
    "sort": f"select l from {TEXT} order by l",
    "regex": "select m.c, max(m.t::int) from (select "
    f"regexp_extract(msg, 'client=(\\S+) took=(\\d+)ms', ['c', 't']) m from {LOG}) group by 1",
    "jsonl": "select page, sum(ms) from read_ndjson('events.jsonl') "
    "where type = 'buy' and \"user\".plan = 'pro' group by page",
}

SHELL = {
    "logmine": "rg -N '^Error.*HDFS' app.log | cut -f4",
    "longest": "mawk 'NF > m {m = NF} END {print m}' text.txt",
    "wordcount": "mawk '{for (i = 1; i <= NF; i++) n[$i]++} "
    "END {for (w in n) print w \"\\t\" n[w]}' text.txt",
    "sort": f"LC_ALL=C sort -S 4G --parallel={CORES} text.txt",
}


def statements(*texts: str) -> list[Job]:
    database = importlib.import_module("duckdb").connect(config={"threads": CORES})
    database.execute("set enable_progress_bar = false; set timezone = 'UTC'")
    return [functools.partial(database.execute, text) for text in texts]


def duckdb(script: Path, out: Path) -> Job:
    target = str(out).replace("'", "''")
    options = "format csv, header false, delimiter '\t', quote ''"
    query = SQL.get(script.stem) or script.with_suffix(".sql").read_text().format(**TABLES)
    return statements(f"copy ({query}) to '{target}' ({options})")[0]


def polars(script: Path, out: Path) -> Job:
    pl = importlib.import_module("polars")
    line, quantity = pl.col("l"), pl.col("quantity")

    def lines(name: str) -> Any:
        schema = {"l": pl.String}
        return pl.scan_csv(name, has_header=False, separator="\x01", quote_char=None, schema=schema)

    def customers() -> Any:
        return pl.scan_csv("customers.csv", has_header=False, new_columns=["customer", "country"])

    plans: dict[str, Callable[[], Any]] = {
        "logmine": lambda: lines("app.log")
        .filter(line.str.starts_with("Error") & line.str.contains("HDFS", literal=True))
        .select(line.str.split("\t").list.get(3)),
        "longest": lambda: lines("text.txt").select(line.str.split(" ").list.len().max()),
        "wordcount": lambda: lines("text.txt")
        .select(line.str.split(" "))
        .explode("l")
        .group_by("l")
        .len(),
        "groupsum": lambda: pl.scan_csv("sales.csv")
        .group_by("store")
        .agg(quantity.sum(), pl.col("price").max()),
        "join": lambda: pl.scan_csv("sales.csv")
        .join(customers(), on="customer")
        .group_by("country")
        .agg(quantity.sum()),
        "sort": lambda: lines("text.txt").sort("l"),
        "regex": lambda: lines("app.log")
        .select(line.str.extract_groups(r"client=(?<c>\S+) took=(?<t>\d+)ms"))
        .unnest("l")
        .group_by("c")
        .agg(pl.col("t").cast(pl.Int64).max()),
        "jsonl": lambda: pl.scan_ndjson("events.jsonl")
        .filter((pl.col("type") == "buy") & (pl.col("user").struct.field("plan") == "pro"))
        .group_by("page")
        .agg(pl.col("ms").sum()),
    }
    plan = plans[script.stem]
    return lambda: plan().sink_csv(out, include_header=False, separator="\t", quote_style="never")


def shell(script: Path, out: Path) -> Job:
    return lambda: subprocess.run(["sh", "-c", f'{SHELL[script.stem]} >"$0"', out], check=True)


def render(record: object) -> str:
    return "\t".join(map(render, record)) if isinstance(record, tuple) else str(record)


def pyspark(script: Path, out: Path) -> Job:
    """Runs the very script that rddfs runs."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    spark = importlib.import_module("pyspark")
    settings = {"ui.enabled": "false", "ui.showConsoleProgress": "false", "driver.memory": "4g"}
    conf = spark.SparkConf().setAll([(f"spark.{key}", value) for key, value in settings.items()])
    context = spark.SparkContext(f"local[{CORES}]", "bench", conf=conf)
    context.setLogLevel("ERROR")
    context.parallelize(range(CORES), CORES).map(str).count()  # starts the Python workers

    *body, last = ast.parse(script.read_text()).body
    assert isinstance(last, ast.Expr)
    expression = compile(ast.Expression(last.value), script.name, "eval")

    def run() -> None:
        scope = {"sc": context, "__name__": "__main__"}
        exec(compile(ast.Module(body, []), script.name, "exec"), scope)
        result = eval(expression, scope)
        if isinstance(result, spark.RDD):
            result.map(render).saveAsTextFile(f"{out}.parts")
            subprocess.run(["sh", "-c", 'cat "$0".parts/part-* >"$0"', out], check=True)
            shutil.rmtree(f"{out}.parts")
        else:
            out.write_text(render(result) + "\n")

    return run


PEERS = {"DuckDB": duckdb, "Polars": polars, "PySpark": pyspark, "shell": shell}


def list_installed() -> None:
    for peer in "DuckDB", "Polars", "PySpark":
        if importlib.util.find_spec(peer.lower()):
            print(peer, *SQL)
    if shutil.which("rg") and shutil.which("mawk"):
        print("shell", *SHELL)


def main() -> None:
    if len(sys.argv) == 1:
        return list_installed()

    peer, *arguments = sys.argv[1:]
    jobs = statements(*arguments) if peer == "SQL" else [PEERS[peer](*map(Path, arguments))]
    for job in jobs:
        start = time.perf_counter()
        job()
        print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
