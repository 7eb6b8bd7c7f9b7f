import collections
import dataclasses
import datetime
import decimal
import enum
import os
import re
import typing

import _shapes
from _report import show, show_failure, show_sorted
from pyspark import RDD, AccumulatorParam, Row, SparkConf

numbers: RDD[int] = sc.parallelize(range(6), 2)
Pair = collections.namedtuple("Pair", "left right")


class Colour(enum.Enum):
    RED = 0
    BLUE = 1


@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    colour: Colour


class Entry(typing.NamedTuple):
    number: int
    note: str = "none"


class Totals(typing.TypedDict):
    count: int


class Union(AccumulatorParam):
    def zero(self, value):
        return set()

    def addInPlace(self, known, more):
        return known | more


def factorial(n):
    return n * factorial(n - 1) if n else 1


def numbered_pair(n):
    return collections.namedtuple("Local", "n")(n)


show("recursion", numbers.map(factorial).collect())
factor = 2
scaled = numbers.map(lambda n: n * factor)
factor = 3
show("a closure is captured at the first action", scaled.collect())
factor = 4
show("and then frozen", scaled.collect())
seen = []
show("state starts afresh", numbers.map(lambda n: seen.append(n) or len(seen)).collect())
show_failure("a function using an RDD", lambda: numbers.map(lambda n: numbers.count()).collect())

points = numbers.map(lambda n: Point(n // 2, Colour(n // 2 % 2)))
show("the script's classes", points.first() == Point(0, Colour.RED))
show("they are keys", sorted(point.x for point in points.distinct().collect()))
show("isinstance", points.repartition(3).map(lambda point: isinstance(point, Point)).collect())
show("dataclass fields", points.map(lambda point: list(dataclasses.asdict(point))).first())
show("named tuples", sc.parallelize([Pair(1, 2)]).map(lambda pair: pair._replace(left=0)).collect())
show("typed ones", numbers.map(Entry).map(lambda entry: (entry, Totals(count=1))).first())
show("a class made in a task", numbers.map(numbered_pair).take(2))
show("functions as records", numbers.map(lambda n: lambda: n).collect()[3]())
show("other types", sc.parallelize([datetime.date(2020, 2, 29), decimal.Decimal("1.10"), {1}, 2j,
                                    b"\xff", "\ud800", {"a": [None]}]).map(lambda x: x).collect())
show("what cannot be pickled flows through a stage",
     numbers.map(str).map(re.compile("[35]").match).filter(bool).map(lambda m: m[0]).collect())
sc.addPyFile(os.path.abspath(_shapes.__file__))
show("a module's class", numbers.map(_shapes.Square).repartition(2).map(lambda s: s.area()).sum())

names = sc.broadcast({0: "even", 1: "odd"})
show_sorted("broadcast", numbers.map(lambda n: names.value[n % 2]).distinct())
show("its value", names.value)
names.destroy()
show_failure("a destroyed broadcast", lambda: numbers.map(lambda n: names.value).collect())

total, odd = sc.accumulator(100), sc.accumulator(set(), Union())
numbers.foreach(total.add)
numbers.foreachPartition(lambda part: odd.add({n for n in part if n % 2}))
numbers.foreach(total.add)
total += 1
show("accumulators", (total.value, str(total), sorted(odd.value)))
counted = sc.accumulator(0.0)
kept = numbers.map(lambda n: counted.add(0.5) or (n % 2, n)).cache()
show("counted once", (kept.count(), kept.groupByKey().count(), counted.value))
show_failure("read in a task", numbers.map(lambda n: total.value).collect)
show_failure("without a param", lambda: sc.accumulator([]), TypeError)

row = Row(name="Ann", home=Row(town="Ely"))
show("Row", (row, row.name, row["home"][0], "name" in row, row.asDict(True), tuple(row)[0]))
show("a Row of names", (Row("a", "b"), numbers.map(Row("n")).map(lambda r: (r, r.n)).take(1)))
show_failure("a missing field", lambda: row.age, AttributeError)
conf = SparkConf(False).set("a", 1).setIfMissing("a", 2).setExecutorEnv("B", "c")
show("SparkConf", (conf.get("a"), conf.get("z", "none"), conf.contains("z"), sorted(conf.getAll())))
