"""Whole programs with state give the same natively as in CPython, and what PySpark would."""

import os
import random

import programs
import pytest
from programs import SEED

HELPER = """
import types
LIMIT = 1
TABLE = {"a": 1}
settings = types.SimpleNamespace(scale=1)
def big(x): return x > LIMIT
def raise_limit():
    global LIMIT
    LIMIT += 1
def reset():
    global LIMIT
    LIMIT = 1
    TABLE.clear()
    TABLE["a"] = settings.scale = 1
"""

PRELUDE = """
import collections, dataclasses, decimal, enum, functools, heapq, itertools, random, re, sys
import helper
from pyspark.sql import Row
two = sc.parallelize([1, 2], 1)
"""

# Each is a script whose last line is an expression, and that expression's value.
PROGRAMS = {
    "a module's object is the worker's own": ("""
helper.settings.scale = 5
two.map(lambda x: x * helper.settings.scale).collect()""", [1, 2]),
    "a module's variable is the worker's own": ("""
helper.LIMIT = 5
two.map(helper.big).collect()""", [False, True]),
    "an earlier step sets a module's variable": ("""
def lift(records):
    helper.LIMIT = 2
    return records
two.mapPartitions(lift).map(helper.big).collect()""", [False, False]),
    "a later step sets a module's variable": ("""
first = two.map(helper.big)
first.count()
first.map(lambda big: (big, helper.raise_limit())[0]).collect()""", [False, False]),
    "a module's variable is set by name": ("""
two.map(lambda x: (setattr(helper, "LIMIT", 3), x)[1]).map(helper.big).collect()""",
                                           [False, False]),
    "a handler changes its object": ("""
class Count:
    bad = 0
    def __call__(self, text):
        try:
            int(text)
            return self.bad
        except ValueError:
            self.bad += 1
            return -1
sc.parallelize(["1", "x", "2"], 1).map(Count()).collect()""", [0, -1, 1]),
    "a step changes a broadcast": ("""
b = sc.broadcast({})
def mark(x):
    b.value[x] = 1
    return x
two.map(mark).map(lambda x: (x in b.value, len(b.value))).collect()""", [(True, 1), (True, 2)]),
    "the driver changes a broadcast": ("""
b = sc.broadcast({1: "sent"})
b.value[1] = "later"
two.map(lambda x: b.value.get(x)).collect()""", ["sent", None]),
    "two steps share a global": ("""
seen = {}
def mark(x):
    seen[x] = 1
    return x
two.map(mark).map(lambda x: len(seen)).collect()""", [1, 2]),
    "they share it after an action": ("""
seen = []
marked = two.map(lambda x: seen.append(x))
marked.count()
marked.map(lambda x: len(seen)).collect()""", [1, 2]),
    "they share a variable": ("""
last = 0
def note(x):
    global last
    last = x
    return x
two.map(lambda x: (x, last)).map(lambda pair: (note(pair[0]), pair[1])).collect()""",
                              [(1, 0), (2, 1)]),
    "they share it with a reducer": ("""
calls = 0
def add(a, b):
    global calls
    calls += 1
    return a + b
sc.parallelize(range(4), 1).map(lambda x: calls).reduce(add)""", 3),
    "they share part of a table": ("""
inner = []
outer = {"list": inner}
two.map(inner.append).map(lambda x: len(outer["list"])).collect()""", [1, 2]),
    "each task starts from the script's state": ("""
seen = []
sc.parallelize(range(4), 4).map(lambda x: (seen.append(x), len(seen))[1]).collect()""", [1] * 4),
    "a loop that only yields leaves its variable at the last item": ("""
def count_up(n):
    while n < 6:
        for n in list(range(n, n + 3)):
            yield n
        n += 2
two.flatMap(count_up).collect()""", [1, 2, 3, 5, 6, 7, 2, 3, 4]),
    "an enum keeps its aliases": ("""
class Level(enum.Enum):
    WARN, ERROR, WARNING = 1, 2, 1
class Mode(enum.Flag):
    READ, WRITE, BOTH = 1, 2, 3
def look(name):
    return Level[name].name, Level.WARNING is Level.WARN, len(Level), Mode["BOTH"].value
sc.parallelize(["WARNING"]).map(look).collect()""", [("WARN", True, 2, 3)]),
    "an enum's members keep their attributes": ("""
class Unit(enum.Enum):
    KILO, MEGA = (1, "k"), (2, "M")
    def __init__(self, power, letter):
        self.size, self.letter = 1000 ** power, letter
class Code(int, enum.Enum):
    def __new__(cls, number, phrase):
        member = int.__new__(cls, number)
        member._value_, member.phrase = number, phrase
        return member
    GONE = 410, "Gone"
def look(name):
    return Unit[name].size, Unit.KILO.letter, Code(410).phrase
sc.parallelize(["MEGA"]).map(look).collect()""", [(1000000, "k", "Gone")]),
    "reading a defaultdict changes it for every step": ("""
table = collections.defaultdict(int)
sizes = sc.range(300, numSlices=1).map(lambda n: (n, len(table)))
sizes.map(lambda pair: pair[1] + table[pair[0]]).sum()""", 44850),
    "reading a defaultdict changes it for later records": ("""
table = collections.defaultdict(int)
sc.range(300, numSlices=1).map(lambda n: len(table) + table[n]).sum()""", 44850),
    "two steps draw from one generator": ("""
dice = random.Random(3)
drawn = two.map(lambda _: dice.random()).map(lambda first: (first, dice.random())).first()
drawn == (dice.random(), dice.random())""", True),
    "a library's object has state": ("""
numbers = iter(range(9))
sc.parallelize(range(4), 2).map(lambda x: next(numbers)).collect()""", [0, 1, 0, 1]),
    "a constant that has left is the same list": ("""
kept = []
two.map(lambda x: (kept, len(kept))).map(lambda p: (eval("p[0].append(1)"), p[1])[1]).collect()""",
                                                  [0, 1]),
    "aliases that have left stay aliases": ("""
def both(x):
    items = [x]
    return items, items
two.map(both).map(lambda p: (eval("p[0].append(0)"), p[1])[1]).collect()""", [[1, 0], [2, 0]]),
    "a reducer changes a constant": ("""
start = [0]
two.map(lambda x: ("k", start)).reduceByKey(lambda a, b: (a.append(1), b)[1]).collect()""",
                                     [("k", [0, 1])]),
    "a library changes a list of the function's": ("""
def f(x):
    items = [3, x, 2]
    for item in items:
        if item == 3:
            items.remove(2)
        yield item
two.flatMap(f).collect()""", [3, 1, 3, 2]),
    "a defaultdict grows when it is read": ("""
table = collections.defaultdict(int)
two.map(lambda x: (table[x], len(table))).collect()""", [(0, 1), (0, 2)]),
    "an effect happens once, whatever follows": ("""
calls = []
def f(x):
    calls.append(x)
    return len(calls), 2 ** (x * 40) % 10, int("1_0")
two.map(f).collect()""", [(1, 6, 10), (2, 6, 10)]),
    "accumulators count once": ("""
ints, floats = sc.accumulator(0), sc.accumulator(0.0)
def f(x):
    global ints
    ints += x
    floats.add(0.5)
    ints.add(2 ** 62)
sc.parallelize(range(6), 2).foreach(f)
ints.value - 6 * 2 ** 62, floats.value""", (15, 3.0)),
    "take runs no further than it must": ("""
calls = sc.accumulator(0)
sc.parallelize(range(99), 1).map(lambda x: calls.add(1)).take(3) and calls.value""", 3),
    "a task changes the decimal context": ("""
def third(x):
    decimal.getcontext().prec = 3
    return str(decimal.Decimal(x) / 3)
two.map(third).collect()""", ["0.333", "0.667"]),
    "a table of rules is changed": ("""
rules = [lambda x: x + 1, lambda x: x * 10]
def f(x):
    results = [rule(x) for rule in rules]
    rules.reverse()
    return results
two.map(f).collect()""", [[2, 10], [20, 3]]),
    "a partition keeps state across batches": ("""
def longest(lines):
    best = {}
    next(lines)
    for line in lines:
        best[len(line) % 3] = max(best.get(len(line) % 3, ""), line, key=len)
    return sorted(map(len, best.values()))
sc.range(9000, numSlices=1).map(lambda n: "x" * n).mapPartitions(longest).collect()""",
                                               [8997, 8998, 8999]),
    "long lists and texts grow in linear time": ("""
def grow(n):
    text = other = "é"
    for i in range(n):
        before = text if i % 50_000 == 1000 else ""
        text += "ab"
        if before:
            other = before + "cd"
    return len([i for i in range(8 * n)]), len(text), text.count("ab"), other[-4:]
sc.parallelize([300_000], 1).map(grow).collect()""",
                                                 [(2_400_000, 600_001, 300_000, "abcd")]),
    "an instance is a zero that keys do not share": ("""
import datetime
class Seen:
    def __init__(self): self.last, self.values = datetime.date.min, []
    def add(self, x):
        self.values.append(x)
        self.last = max(self.last, datetime.date(*map(int, f"2026-1-{x}".split("-"))))
        return self
seen = two.keyBy(lambda x: x).aggregateByKey(Seen(), Seen.add, None)
sorted(seen.mapValues(lambda seen: (seen.last.day, seen.values)).collect())""",
                                                     [(1, (1, [1])), (2, (2, [2]))]),
    "abstract classes are made only once complete": ("""
import abc
class Rule(abc.ABC):
    @abc.abstractmethod
    def holds(self, x): ...
class Even(Rule):
    def holds(self, x): return x % 2 == 0
def judge(x):
    try:
        return [rule.holds(x) for rule in (Even() if x == 2 else Rule(),)]
    except TypeError:
        return "abstract"
two.map(judge).collect()""", ["abstract", [True]]),
    "dataclasses are ordered by the fields that count": ("""
@dataclasses.dataclass(order=True)
class Job:
    name: str = dataclasses.field(compare=False)
    rank: int
pairs = two.map(lambda x: (Job("z", x), Job("a", 2)))
pairs.map(lambda jobs: (jobs[0] < jobs[1], jobs[0] >= jobs[1], jobs[1] > jobs[0])).collect()""",
                                                         [(True, False, True),
                                                          (False, True, False)]),
    "instances pass through a cache": ("""
@dataclasses.dataclass
class Hit:
    size: int
    tags: list = dataclasses.field(default_factory=list)
    @property
    def double(self): return 2 * self.size
class Big(Hit):
    @property
    def double(self): return super().double + 1
hits = two.map(lambda x: (Hit if x == 1 else Big)(x)).cache()
hits.count()
hits.map(lambda hit: (hit.tags.append(1), hit.double, hit.tags)[1:]).collect()""",
                                       [(2, [1]), (5, [1])]),
}


def results(folder, scripts, *options):
    (folder / "helper.py").write_text(HELPER)
    return programs.results(folder, [PRELUDE + script for script in scripts], *options)


def check_against_plain_loops(folder, scripts, prelude):
    (folder / "helper.py").write_text(HELPER)
    programs.check_against_plain_loops(folder, scripts, PRELUDE + prelude)


@pytest.mark.parametrize("options", [(), ("--no-native",)])
@pytest.mark.parametrize("name", PROGRAMS)
def test_state_is_where_pyspark_has_it(tmp_path, name, options):
    if "linear time" in name and os.environ.get("RDDFS_SANITIZER"):
        pytest.skip("a sanitizer's realloc always copies, which makes CPython's += quadratic")
    script, expected = PROGRAMS[name]
    assert results(tmp_path, [script], *options) == [repr(expected)]


STATE = """
count = 0
seen = {}
alias = seen
nested = {"items": [], "pair": ([], 1)}
shared = sc.broadcast({"a": [1]})
class Box:
    total = 0
    def __init__(self): self.size, self.items = 0, []
    def grow(self, x):
        self.size += x
        return self.size
box = Box()
def make_counter():
    calls = 0
    def bump():
        nonlocal calls
        calls += 1
    return bump, lambda: calls
bump, calls = make_counter()
sc.parallelize([0], 1).foreach(lambda _: (helper.reset(), shared.value["a"].clear()))
"""
WRITES = ["count += 1", "seen[x] = x", "alias.setdefault(x % 2, x)", "nested['items'].append(x)",
          "nested['pair'][0].append(x)", "shared.value['a'].append(x)", "box.size = x",
          "box.grow(x)", "box.items.append(x)", "Box.total += x", "bump()", "helper.LIMIT = x",
          "helper.raise_limit()", "helper.TABLE['a'] += x", "helper.settings.scale += 1",
          "heapq.heappush(box.items, -x)", "t = nested['items']; t += [x]", "pass", "pass", "pass"]
READS = ["count", "len(seen)", "sum(alias.values())", "len(nested['items'])", "box.size",
         "len(nested['pair'][0])", "len(shared.value['a'])", "sum(box.items)", "box.total",
         "calls()", "helper.big(x)", "helper.TABLE['a']", "helper.settings.scale", "(x in seen)"]
BODIES = ["{write}\n x += {read}", "y = {read}\n {write}\n x += y + {read}",
          "try:\n  x += {read} + 6 // (x % 3)\n except ZeroDivisionError:\n  {write}",
          "for _ in range(2):\n  x += {read}\n  {write}", "eval('0')\n {write}\n x += {read}"]
STEPS = ["map({f})", "filter(lambda x: {f}(x) % 4)", "flatMap(lambda x: [{f}(x), x])",
         "mapPartitions(lambda xs: map({f}, xs))", "mapPartitions(lambda xs: [{f}(x) for x in xs])"]


def generated_program(dice):
    lines, chain = [], "sc.parallelize(range(14), 1)"
    for number in range(dice.randint(1, 3)):
        topic = dice.randrange(len(READS))
        body = dice.choice(BODIES).format(write=dice.choice(WRITES), read=READS[topic])
        lines.append(f"def f{number}(x):\n global count\n {body}\n return x % 50")
        chain += "." + dice.choice(STEPS).format(f=f"f{number}")
    ending = dice.choice(["collect()", "reduce(lambda a, b: a * 2 + b + len(seen))"])
    return "\n".join([*lines, f"{chain}.union(two).{ending}"])


@pytest.mark.parametrize("part", range(2))
def test_generated_programs_with_state(tmp_path, part):
    dice = random.Random(f"{SEED} {part}")
    scripts = [generated_program(dice) for _ in range(25)]
    check_against_plain_loops(tmp_path, scripts, STATE)


# Steps from a line to a line. Each takes a rare way for the records that {rare} holds of.
SIDE_BY_SIDE = [
    "filter(lambda s: not s.startswith('1') or {rare})",
    "filter(lambda s: s.split(',')[0] != '2' and len(s) % 7 or {rare})",
    "map(lambda s: s + str(len(s) << 70 * ({rare})))",
    "map(lambda s: s + ',' + str(table.get(len(s) % 3)) + str({rare} and table.update({{0: s}})))",
    "map(lambda s: (tally.add(len(s)) if {rare} else 0, s[::-1])[1])",
    "map(lambda s: number(s.split(',')[len(s) % 2 * ({rare}) - 1]) + ',' + s)",
    "map(lambda s: ','.join(word.strip('1') for word in s.split(',') if word or {rare}))",
    "map(lambda s: (s, ({rare}, [s]))).map(lambda pair: pair[1][1][0] + str(pair[1][0]))",
    "flatMap(lambda s: [s] * (6 if {rare} else len(s) % 3))",
    "flatMap(lambda s: twice(s, {rare}))",
    "flatMap(lambda s: s.split('3'))",
]
HELPERS = """
table, tally = {0: "a", 1: "b"}, sc.accumulator(0)
def number(text):
    try:
        return str(int(text) + float(text))
    except ValueError:
        return "none"
def twice(text, again):
    yield text
    if again:
        yield text.upper()
lines = sc.parallelize([f"{n % 5},{n * n % 1009},w{'x' * (n % 97)},{n}" for n in range(300)], 1)
"""


def test_records_that_run_side_by_side_keep_their_order_and_effects(tmp_path):
    dice = random.Random(SEED)
    scripts = ["lines." + ".".join(
        step.format(rare=f"len(s) % {dice.choice([2, 11, 53])} == 0")
        for step in dice.choices(SIDE_BY_SIDE, k=dice.randint(1, 4))) + ".collect(), tally.value"
        for _ in range(60)]
    check_against_plain_loops(tmp_path, scripts, HELPERS)


def test_a_record_sees_what_python_did_for_the_one_before_it(tmp_path):
    script = """
table = {"step": 0}
def look(n):
    if n == 600:
        collections.ChainMap(table)["step"] = 1
    return table["step"]
sc.range(1000, numSlices=1).map(look).sum()"""
    assert results(tmp_path, [script]) == ["400"]


@pytest.mark.parametrize("expression, total", [
    ("len('x' * (12_000_000 + n))", 64 * 12_000_000 + 2016),
    ("len(text + str(n))", 64 * 12_000_000 + 118),
    ("n in range(0, 600_000 + n, 2)", 32),
])
def test_records_that_swell_are_not_all_held_at_once(tmp_path, expression, total):
    script = f"""
import resource
text = "x" * 12_000_000
sizes = sc.range(64, numSlices=1).map(lambda n: {expression}).sum()
peak = two.map(lambda _: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).first()
sizes, peak < 400_000"""
    if os.environ.get("RDDFS_SANITIZER"):
        pytest.skip("a sanitizer holds on to what is freed")
    assert results(tmp_path, [script]) == [repr((total, True))]


def test_a_table_that_cannot_be_indexed_takes_no_memory_for_each_search(tmp_path):
    script = """
import resource
table = {2 ** 70: 0} | {n: n for n in range(100_000)}
total = sc.range(500, numSlices=1).map(lambda n: table.get(n)).sum()
peak = two.map(lambda _: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss).first()
total, peak < 400_000"""
    assert results(tmp_path, [script]) == [repr((124_750, True))]
