"""Questions give the same bytes and the same errors whether or not their dataset was stored."""

import os
import random

import pytest
from mounted import Mount

SEEDS = int(os.environ.get("RDDFS_TEST_SEEDS", 1))

START = """
import collections, dataclasses, datetime, decimal, enum
from pyspark.sql import Row
Pair = collections.namedtuple("Pair", "a b")
@dataclasses.dataclass
class Box:
    a: object
    b: object
class Text(str):
    pass
class Level(str, enum.Enum):
    LOW, HIGH = "low", "high"
Rights = enum.IntFlag("Rights", "READ WRITE")
TABLE = {0: [0], 1: [1], 2: [2]}
def twice(n):
    items = [n]
    return [items, items]
numbers = sc.textFile("numbers").map(lambda line: int(line[:6]))
"""

# The dataset, and whether its records can be stored.
BASES = [
    ("numbers.map(lambda n: [[n], [True, 1, 1.0, -0.0, None, 'é', b'', 2 ** 62][n % 8]])", True),
    ("numbers.map(lambda n: ([n], {'b': n, 'a': 0} if n % 5 else {'a': 0, 'b': n}))", True),
    ("numbers.map(lambda n: Pair([n], datetime.date(2026, 1, n % 28 + 1)))", True),
    ("numbers.map(lambda n: Row(a=[n], b=decimal.Decimal(n) / 100))", True),
    ("numbers.map(lambda n: ([n], Box(n / 7, 'x')))", True),
    ("numbers.map(lambda n: (n % 99, n / 7)).reduceByKey(max).map(lambda p: ([p[0]], p[1]))", True),
    ("numbers.mapPartitions(lambda all: ([[i], n] for i, n in enumerate(all)))", True),
    ("numbers.map(lambda n: ([n], [Level('low'), Level['HIGH'], Rights(n % 4), 2 ** 64 + n,"
     " chr(0xd800)][n % 5]))", True),
    ("numbers.map(twice)", False),
    ("numbers.map(lambda n: (TABLE[n % 3], n))", False),
    ("numbers.map(lambda n: [n]).flatMap(lambda items: [(items, 0), (items, 1)])", False),
    ("numbers.map(lambda n: ([n], Text(n), {n, -n}))", False),
    ("numbers.map(lambda n: (n % 9, n)).groupByKey().map(lambda p: ([p[0]], p[1]))", False),
]

QUESTIONS = [
    "base.filter(lambda r: r[0][0] % {k} == 1).map(lambda r: (r[0], type(r[1]), ascii(r[1])[:9]))",
    "base.map(lambda r: r[0].append(0) or (len(r[0]), r[0] is r[1])).countByValue()",
    "base.map(lambda r: r[0][0] / {k}).sum()",
    "base.map(lambda r: (r[0][0] % {k}, r[0][0] / 7)).reduceByKey(lambda a, b: a + b)",
    "base.map(lambda r: 1 // (r[0][0] % {k} - 2)).sum()",
    "base.glom().map(lambda all: (len(all), all[0][0] if all else None))",
    "base.map(lambda r: r[0]).take({k})",
]


def answer(mount, name, text):
    mount.script(name, "base = sc.rdd('base')\n" + text)
    try:
        return mount.read(name)
    except OSError:
        return mount.read(f"{name}.rdd/error").replace(str(mount.folder), "")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_storing_changes_no_answer_and_no_error(tmp_path, seed):
    generator = random.Random(seed)
    with Mount(tmp_path / "on", "--conf", "spark.default.parallelism=2") as on, \
            Mount(tmp_path / "off", "--conf", "spark.default.parallelism=2", "--no-store",
                  source=on.source) as off:
        (on.source / "numbers").write_text("".join(f"{n:06}{' ' * 500}\n" for n in range(3000)))
        for base, can_be_stored in BASES:
            for mount in on, off:
                mount.script("base", START + base)
            before = int(on.stats()["stored_blocks_read"])
            for number, question in enumerate(["base.count()", QUESTIONS[1],
                                               *generator.sample(QUESTIONS, 2)]):
                text = question.format(k=generator.randrange(3, 2000))
                assert answer(on, f"q{number}", text) == answer(off, f"q{number}", text), base
            if can_be_stored:
                assert int(on.stats()["stored_blocks_read"]) > before, base
        assert off.stats()["stored_blocks_written"] == "0"
