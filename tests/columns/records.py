"""Made-up records of many shapes. This runs inside rddfs-submit, and its workers import it."""

import collections
import dataclasses
import datetime
import decimal
import enum
import math
import random

from pyspark.sql import Row

Point = collections.namedtuple("Point", "x y")
START = datetime.datetime(2026, 3, 1)
UTC = datetime.timezone.utc


@dataclasses.dataclass
class Visit:
    page: object
    size: object


class Level(enum.Enum):
    LOW = 1
    HIGH = 2


ODD = [None, True, False, 0, 1, 1.0, 0.0, -0.0, math.inf, math.nan, -2**63, 2**63 - 1, 2**70, "",
       "é", b"", (), [], {}, {1: 2}, [1, [2]], START, START.date(), decimal.Decimal("-0.0"),
       Level.LOW, 5e-324, -5e-324]

COLUMNS = [
    lambda r: r.choice([200, 200, 304, 404, 500]),
    lambda r: r.randrange(-5, 5),
    lambda r: r.randrange(100_000),
    lambda r: r.randrange(-2**63, 2**63),
    lambda r: r.choice([10**12, -10**15, 7]),
    lambda r: r.random() < 0.5,
    lambda r: round(r.uniform(-9, 9), r.choice([1, 3])),
    lambda r: r.uniform(-1e300, 1e300),
    lambda r: r.choice([0.1 + 0.2, 1 / 3, -2.5]),
    lambda r: r.choice(["GET", "POST", "PUT"]),
    lambda r: "/page/%d" % r.randrange(5000),
    lambda r: r.choice(["naïve", "中文", "x" * 300]),
    lambda r: r.randbytes(r.randrange(3)),
    lambda r: START + datetime.timedelta(seconds=r.randrange(9000)),
    lambda r: (START + datetime.timedelta(milliseconds=r.randrange(9000))).replace(
        tzinfo=r.choice([UTC, UTC, datetime.timezone(datetime.timedelta(hours=2))])),
    lambda r: START.date() + datetime.timedelta(r.randrange(40)),
    lambda r: datetime.timedelta(microseconds=r.randrange(-9000, 9000)),
    lambda r: decimal.Decimal(r.randrange(-500, 5000)).scaleb(-2),
    lambda r: r.sample(["a", "b", "c"], r.randrange(3)),
    lambda r: r.choice(list(Level)),
    lambda r: {str(r.randrange(900)): 1},
]


def _maker(shapes, depth):
    """A function that makes values of one shape, and now and then something else."""
    if depth == 0 or shapes.random() < 0.1:
        usual = shapes.choice(COLUMNS)
    else:
        parts = [_maker(shapes, shapes.randrange(depth)) for _ in range(shapes.randint(2, 5))]
        usual = shapes.choice([
            lambda r: tuple(part(r) for part in parts),
            lambda r: [part(r) for part in parts],
            lambda r: {f"k{n}": part(r) for n, part in enumerate(parts)},
            lambda r: {f"k{n}": parts[n](r)
                       for n in r.sample(range(len(parts)), r.randint(1, len(parts)))},
            lambda r: Point(parts[0](r), parts[1](r)),
            lambda r: Visit(parts[0](r), parts[1](r)),
            lambda r: Row(a=parts[0](r), b=parts[1](r)),
        ])
    odd = shapes.choice([0, 0, 0.01, 0.3, 0.9])
    return lambda r: r.choice(ODD) if r.random() < odd else usual(r)


def make(seed, count):
    shapes = random.Random(seed)
    maker = _maker(shapes, shapes.choice([0, 1, 1, 2, 3, 6]))
    return [maker(shapes) for _ in range(count)]


def first_difference(sc, seed, count):
    """Between the records, and what a cache gives back to the driver and to a task."""
    records = make(seed, count)
    cached = sc.parallelize(records, 1).map(lambda record: record).cache()
    for found in map(repr, cached.collect()), cached.map(repr).collect():
        for expected, text in zip(records, found, strict=True):
            if repr(expected) != text:
                return repr(expected), text
    return None
