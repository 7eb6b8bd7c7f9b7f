"""On any grid and with any number of workers, every action agrees with the lines of the file, and a
used cache agrees with an empty one."""

import ast
import csv
import gzip
import io
import os
import random

import pytest
from mounted import Mount

SEEDS = int(os.environ.get("RDDFS_TEST_SEEDS", 4))

AS_CSV = 'sc.csvFile("in.csv*", live={live})'
AS_LINES = """sc.textFile("in.csv*", {least}, live={live}).filter(lambda line: line[1].isdigit())
rows = rows.map(lambda line: dict(zip(("key", "n"), line.split(","))))"""
START = """
from operator import add
rows = {rows}
pairs = rows.filter(lambda row: row["n"][-1] == "7").map(lambda row: (row["key"], row["n"]))
"""
SCRIPTS = {
    "file": "pairs.values()",
    "kept": "pairs.cache().values()",
    "table.csv": "rows.filter(lambda row: row['n'].endswith('0000'))",
    "floats": "rows.map(lambda row: (row['key'], 1 / int(row['n']))).reduceByKey(add)",
    "actions": """repr([pairs.collect(), pairs.count(), pairs.take(3000), dict(pairs.countByKey()),
                        pairs.values().map(int).sum(), sum(pairs.glom().collect(), []),
                        list(pairs.toLocalIterator()),
                        sorted(pairs.groupByKey().mapValues(list).collect())])""",
}


def make_rows(generator, first, count, ending):
    notes = ["plain", "x" * 150, '"a, b"', '"two\nlines"']
    return "".join(f"k{generator.randrange(5)},{n},{generator.choice(notes)}{ending}"
                   for n in range(first, first + count))


def read_all(mount):
    files = {name: mount.read(name) for name in SCRIPTS}
    for name in ("file", "kept", "table.csv"):
        parts = sorted(os.listdir(mount.path / f"{name}.rdd/parts"))
        assert "".join(mount.read(f"{name}.rdd/parts/{part}") for part in parts) == files[name]
    return files


def check(files, text):
    rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
    pairs = [(key, n) for key, n, _ in rows if n[-1] == "7"]
    groups = {key: [n for other, n in pairs if other == key] for key, _ in dict(pairs).items()}
    assert files["file"].split() == files["kept"].split() == [n for _, n in pairs]
    assert ast.literal_eval(files["actions"]) == [
        pairs, len(pairs), pairs[:3000], {key: len(group) for key, group in groups.items()},
        sum(int(n) for _, n in pairs), pairs, pairs, sorted(groups.items())]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_answer_shows_the_grid_the_workers_or_earlier_reads(tmp_path, seed):
    generator = random.Random(seed)
    is_compressed, live = seed % 3 == 1, seed % 3 == 2
    rows = AS_CSV if seed % 4 < 2 else AS_LINES
    ending = generator.choice(["\n", "\r\n"])
    start = START.format(rows=rows.format(least=generator.choice([1, 3, 7, 20]), live=live))
    count = generator.randrange(25000, 50000)
    text = f"key,n,note{ending}" + make_rows(generator, 1, count, ending)

    def mount(name, **more):
        return Mount(tmp_path / name, "--workers", str(generator.choice([1, 2, 5])), **more)

    def define(mount):
        for name, last in SCRIPTS.items():
            mount.script(name, start + last)

    with mount("used") as used:
        define(used)
        for more in (0, generator.choice([3, 9000])):
            added = make_rows(generator, count + 1, more, ending) if more else text
            text += added if more else ""
            with open(used.source / ("in.csv" + ".gz" * is_compressed), "ab") as file:
                file.write(gzip.compress(added.encode(), 1) if is_compressed else added.encode())
            files = read_all(used)
            check(files, text)

        with mount("new", source=used.source) as new:
            define(new)
            assert read_all(new) == files
