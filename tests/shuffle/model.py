"""Checks the shuffles against plain Python on seeded data: rddfs-submit model.py CHECK [SEEDS]."""

import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import operator
import random
import sys

from pyspark import SparkContext
from pyspark.sql import Row

sc = SparkContext.getOrCreate()
Point = collections.namedtuple("Point", "x y")


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 300


class Shade(enum.Enum):
    DARK = 1


class Name(str):
    pass


@dataclasses.dataclass(frozen=True)
class Clash:
    """Distinct keys with one hash."""

    number: int

    def __hash__(self):
        return 7


def nested(depth):
    return functools.reduce(lambda inner, _: (inner,), range(depth), 1)


AWKWARD_KEYS = [
    None, 0, 0.0, -0.0, False, 1, 1.0, True, Level.LOW, 300, Level.HIGH, -1, 1.5, 2**63 - 1,
    -2**63, -2.0**63, 2**63, 2.0**63, 2**63 + 1, 10**30, float("inf"), decimal.Decimal("1"),
    decimal.Decimal("1.5"), fractions.Fraction(3, 2), decimal.Decimal("0.1"),
    fractions.Fraction(1, 10), 0.1, 1 + 0j, 1j, "", "\0", "a", "a\0", Name("a"), b"a", b"", "é",
    "\ud800", Name("\ud800"), "x" * 15, "x" * 16, "x" * 300, (), (1, 2), (1.0, 2), Point(True, 2),
    Row(x=1, y=2), ("a", (None, 2.5)), (Name("a"), Point(None, 2.5)), datetime.date(2024, 2, 29),
    (datetime.date(2024, 2, 29), 1), (datetime.date(2024, 2, 29), 1.0), frozenset({1, "a"}),
    frozenset({1.0, "a"}), Clash(1), Clash(2), Clash(3), nested(40), nested(70),
    int, Name, Shade.DARK,
]


def text(rng):
    return "".join(rng.choices("ab\0é😀", k=rng.choice([0, 1, 2, 6, 7, 8, 15, 30])))


def make_pairs(rng, value, most=6000):
    """Few keys, many, awkward ones, or one that is hot."""
    key = rng.choice([
        lambda: rng.choice(AWKWARD_KEYS),
        lambda: rng.randrange(-3000, 3000),
        lambda: text(rng),
        lambda: (rng.randrange(5), text(rng)),
        lambda: rng.choice([1, 1.0]) if rng.random() < 0.8 else rng.randrange(3000),
    ])
    return [(key(), value()) for _ in range(rng.choice([0, 1, 9, 300, most, most]))]


def spread(rng, records):
    return sc.parallelize(records, rng.choice([1, 2, 5]))


def partitions(rng):
    return rng.choice([1, 2, 7])


def grouped(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def shown(record):
    """Tells 1 from 1.0 and True. Equal sets may print differently, but these are small."""
    return ascii(record)


def assert_same(actual, expected, ordered=False):
    arrange = list if ordered else sorted
    actual, expected = arrange(map(shown, actual)), arrange(map(shown, expected))
    wrong = [pair for pair in zip(actual, expected) if pair[0] != pair[1]]
    assert actual == expected, (len(actual), len(expected), wrong[:1])


def extend(items, more):
    items.extend(more)
    return items


def check_reduce(rng):
    small = functools.partial(rng.randrange, -9, 9)
    merge, value = rng.choice([
        (operator.add, small),
        (lambda a, b: a + b, lambda: rng.choice([2**62, -2**62, 1, True])),
        (lambda a, b: a + b, lambda: text(rng)[:2]),
        (lambda a, b: a + b, lambda: [small()]),
        (extend, lambda: [text(rng)]),
        (max, lambda: rng.choice([1, 1.0, True, 0.5, -0.0, 0.0])),
        (lambda a, b: a if a < b else b, lambda: rng.choice([0.0, -0.0, 0, 3.5])),
        (lambda a, b: a, lambda: text(rng)),
        (lambda a, b: b, small),
        (lambda a, b: (a[0] + b[0], max(a[1], b[1])), lambda: (2**61 + small(), small() / 4)),
        (lambda a, b: (a[0] + b[0], a[1] + b[1]), lambda: ([small()], 1)),
    ])
    pairs = make_pairs(rng, value, most=3000)
    actual = spread(rng, pairs).reduceByKey(merge, partitions(rng)).collect()
    assert_same(actual, [(k, functools.reduce(merge, v)) for k, v in grouped(pairs).items()])


def check_combine(rng):
    pairs = make_pairs(rng, lambda: text(rng))
    actual = spread(rng, pairs).combineByKey(
        lambda value: [value], lambda items, value: extend(items, [value]), extend, partitions(rng))
    assert_same(actual.collect(), grouped(pairs).items())


def check_distinct(rng):
    keys = [key for key, _ in make_pairs(rng, int)]
    assert_same(spread(rng, keys).distinct(partitions(rng)).collect(), dict.fromkeys(keys))


def check_group(rng):
    pairs = make_pairs(rng, lambda: rng.choice([None, 2**62, -5, "v" * 70, (1, [2.5]), 10**20]))
    groups = spread(rng, pairs).groupByKey(partitions(rng))
    actual = groups.mapValues(lambda group: (len(group), list(group), list(group))).collect()
    assert_same(actual, [(k, (len(v), v, v)) for k, v in grouped(pairs).items()])


def check_cogroup(rng):
    sides = [make_pairs(rng, rng.random, most=2000) for _ in range(3)]
    first, *others = [spread(rng, side) for side in sides]
    actual = first.groupWith(*others).mapValues(lambda groups: list(map(list, groups))).collect()
    groups = list(map(grouped, sides))
    keys = grouped(sum(sides, []))
    assert_same(actual, [(key, [side.get(key, []) for side in groups]) for key in keys])


def check_join(rng):
    left = make_pairs(rng, rng.random, most=3000)
    right = [(key, text(rng)) for key, _ in rng.sample(left, min(len(left), 5))]
    right += make_pairs(rng, lambda: text(rng), most=9)[:9]
    if rng.random() < 0.5:
        left, right = right, left

    name = rng.choice(["join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin"])
    no_left = [None] if name in ("rightOuterJoin", "fullOuterJoin") else []
    no_right = [None] if name in ("leftOuterJoin", "fullOuterJoin") else []
    lefts, rights = grouped(left), grouped(right)
    expected = [(key, (a, b)) for key in grouped(left + right)
                for a in lefts.get(key, no_left) for b in rights.get(key, no_right)]
    joined = getattr(spread(rng, left), name)(spread(rng, right), partitions(rng))
    assert_same(joined.collect(), expected)


def check_place(rng):
    pairs = [(rng.randrange(-50, 50), text(rng)) for _ in range(rng.choice([0, 5, 9000]))]
    count = partitions(rng)
    actual = spread(rng, pairs).partitionBy(count, lambda key: key * 3).glom().collect()
    assert actual == [[p for p in pairs if p[0] * 3 % count == i] for i in range(count)]

    parts = spread(rng, pairs).repartition(count).glom().collect()
    assert_same(sum(parts, []), pairs)
    assert max(map(len, parts)) - min(map(len, parts)) <= 5


def check_sort(rng):
    numbers = [0, -0.0, True, 1.0, 2**53, 2**53 + 1, 2.0**53, 2**63 - 1, 2.0**63, -2**63, -1e300]
    key = rng.choice([
        lambda: rng.randrange(-9, 9),
        lambda: rng.getrandbits(64) - 2**63,
        lambda: rng.choice([rng.uniform(-9, 9), rng.randrange(-9, 9)]),
        lambda: rng.choice(numbers),
        lambda: rng.choice([*numbers, 10**30, fractions.Fraction(1, 3)]),
        lambda: text(rng),
        lambda: text(rng).encode(),
        lambda: "é" * rng.choice([199, 200, 201, 400]) + text(rng),
        lambda: (rng.randrange(3), text(rng), rng.random())[:rng.randrange(4)],
        lambda: (None, "x" * rng.choice([5, 200, 250]), [rng.randrange(9)]),
        lambda: (rng.choice(numbers), text(rng)),
        lambda: (text(rng), rng.choice(numbers)),
        lambda: [text(rng)[:1], rng.randrange(9)],
        lambda: rng.choice([Point, lambda *xy: xy])(rng.randrange(5), rng.randrange(5)),
        lambda: datetime.date(2024, 1, rng.randrange(1, 29)),
    ])
    records = [(key(), i) for i in range(rng.choice([0, 1, 2, 9, 300, 6000, 6000]))]
    ascending = rng.random() < 0.5
    parts = spread(rng, records).sortByKey(ascending, partitions(rng)).glom().collect()

    expected = sorted(records, key=operator.itemgetter(0), reverse=not ascending)
    assert_same(sum(parts, []), expected, ordered=True)
    filled = [part for part in parts if part]
    assert all(a[-1][0] != b[0][0] for a, b in zip(filled, filled[1:])), "a key was parted"


def check_sum(rng):
    number = rng.choice([
        lambda: rng.choice([1, True, -7]),
        lambda: rng.choice([2**62, -2**61, 0.5]),
        lambda: rng.choice([1e100, -1e100, 0.1, 3, -0.0]),
        lambda: rng.choice([1, 2, fractions.Fraction(1, 3), 0.25]),
        lambda: rng.choice([2**62, 10**30]),
    ])
    numbers = [number() for _ in range(rng.choice([0, 1, 5, 1000]))]
    assert_same([sc.parallelize(numbers, 1).sum()], [sum(numbers)])


check = globals()["check_" + sys.argv[1]]
seeds = range(*map(int, sys.argv[2:]))
for seed in seeds:
    try:
        check(random.Random(seed))
    except Exception as error:
        error.add_note(f"with seed {seed}")
        raise
print(len(seeds), "agreed")
