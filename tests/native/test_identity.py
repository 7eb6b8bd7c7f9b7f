"""Within a stage, objects are shared and changed as they would be in a plain Python loop."""

import random

import pytest
from programs import PLAIN, SEED, check_against_plain_loops, results

PRELUDE = """
import array, collections, dataclasses, heapq, html.parser, itertools, operator, sys, types
P = lambda records: sc.parallelize(records, 1)
"""

# Each is a value, and a script whose last line must give it.
PROGRAMS = {
    "a group gives the same values on each pass": (
        [("k", [{"n": 1, "share": 0.25}, {"n": 3, "share": 0.75}])], """
def shares(rows):
    total = sum(r["n"] for r in rows)
    for r in rows: r["share"] = r["n"] / total
    return list(rows)
P([("k", {"n": 1}), ("k", {"n": 3})]).groupByKey().mapValues(shares).collect()"""),
    "a group's values are themselves": (
        [("ann", "bob"), ("bob", "ann")], """
groups = P([("k", "ann"), ("k", "bob")]).groupByKey().values()
groups.flatMap(lambda g: [(a, b) for a in g for b in g if a is not b]).collect()"""),
    "a changed group is stored as it is": (
        [(1, [[1, 0], [2, 0]])], """
def mark(rows):
    for r in rows: r.append(0)
    return rows
P([(1, [1]), (1, [2])]).groupByKey().mapValues(mark).cache().mapValues(list).collect()"""),
    "steps share a sentinel": (
        1, """
BAD = object()
P(["1", "x"]).map(lambda s: s if s.isdigit() else BAD).filter(lambda v: v is not BAD).count()"""),
    "they share it across zipWithIndex": (
        [True, False], """
BAD = object()
P([0, 2]).map(lambda n: n or BAD).zipWithIndex().map(lambda p: p[0] == BAD).collect()"""),
    "so may NaN be one": (
        [True], """
UNKNOWN = float("nan")
P([1]).map(lambda _: UNKNOWN).map(lambda v: v in [UNKNOWN]).collect()"""),
    "a text, a list or a function may be a sentinel": (
        ([True, False, False, False],
         [(False, False), (True, False), (False, True), (False, False)]), """
NA, EMPTY, skip = "not available", [], lambda: 0
made = P(range(4)).map(lambda n: [NA, EMPTY, skip, " ".join(["not", "available"])][n])
(made.map(lambda v: v is NA).collect(), made.map(lambda v: (v is EMPTY, v is skip)).collect())"""),
    "a view changes a stored record": (
        [[1, 2]], """
def scale(v):
    rest = memoryview(v)[1:]
    rest[0] //= 10
    return v
P([array.array("i", [1, 20])]).map(scale).map(list).collect()"""),
    "an operator of a stored object changes it": (
        [[1., 2.]], """
class Vector:
    def __init__(self, items): self.items = collections.deque(items)
    def __getitem__(self, key): return View(self)
class View:
    def __init__(self, whole): self.whole = whole
    def __itruediv__(self, by):
        self.whole.items[1] /= by
        return self
def scale(v):
    rest = v[1:]
    rest /= 10.0
    return v
P([Vector([1., 20.])]).map(scale).map(lambda v: list(v.items)).collect()"""),
    "a method with a familiar name changes its record": (
        ["a!", "98!"], """
class Doc:
    def __init__(self, t): self.t = t
    def normalize(self): self.t = self.t.lower()
    def strip(self): self.t += "!"
def f(d):
    d.normalize()
    d.strip()
    return d.t
P([Doc("A")] + [Doc(str(n)) for n in range(99)]).map(f).collect()[::99]"""),
    "a sort's key changes its record": (
        [{"n": 2, "score": -2}, {"n": 1, "score": -1}], """
def key(d):
    d["score"] = -d["n"]
    return d["score"]
P([{"n": 1}, {"n": 2}]).sortBy(key).collect()"""),
    "a record holds a part of itself": (
        [{"tags": [1]}], """
pairs = P([{"tags": []}]).map(lambda doc: (doc, doc["tags"])).zipWithIndex().keys()
pairs.map(lambda p: (p[1].append(1), p[0])[1]).collect()"""),
    "it still does after a shuffle, a cache or the driver": (
        ([[{"tags": [1]}]] * 3, [True]), """
doc = {"tags": []}
made = P([doc]).map(lambda doc: (doc, doc["tags"]))
sources = made.cache(), made.sortBy(lambda p: 0), P([(doc, doc["tags"])])
changed = [each.map(lambda p: (p[1].append(1), p[0])[1]).collect() for each in sources]
changed, [a["tags"] is b for a, b in made.collect()]"""),
    "repeating a list repeats its items": (
        [[[0, 1], [0, 1]]], """
P([[[0]]]).map(lambda r: r * 2).cache().map(lambda r: (r[0].append(1), r)[1]).collect()"""),
    "two steps draw from the module's generator in turn": (
        True, """
import random
seeded = P(range(600)).mapPartitions(lambda it: (random.seed(5), it)[1])
drawn = seeded.map(lambda _: random.random()).zipWithIndex().map(lambda p: (p[0], random.random()))
dice = random.Random(5)
drawn.collect() == [(dice.random(), dice.random()) for _ in range(600)]"""),
    "a joined value is in each of its pairs": (
        [1, 2], """
def count(pair):
    pair[1][1]["uses"] += 1
    return pair[1][1]["uses"]
P([(1, "a"), (1, "b")]).join(P([(1, {"uses": 0})])).map(count).collect()"""),
    "an object initialises itself again": (
        [1, 0, 1], """
class Counter:
    def __init__(self): self.items = []
    def reset(self): self.__init__()
counter = Counter()
def f(x):
    counter.items.append(x)
    if x == 2: counter.reset()
    return len(counter.items)
P([1, 2, 3]).map(f).collect()"""),
    "a library's base class changes its object": (
        ["a"], """
class Tags(html.parser.HTMLParser): pass
p = Tags()
P(["<a>"]).map(lambda text: (p.feed(text), p.lasttag)[1]).collect()"""),
    "a library changes an object that it is given": (
        ["a", "b"], """
import argparse
options = argparse.Namespace(n=0)
def f(text):
    parser = argparse.ArgumentParser()
    parser.add_argument("n")
    parser.parse_args([text], options)
    return options.n
P(["a", "b"]).map(f).collect()"""),
    "no step runs ahead of a function of the partition": (
        ([0, 1, 2], 3), """
calls = sc.accumulator(0)
counted = P(range(999)).map(lambda x: (calls.add(1), x)[1])
counted.mapPartitions(lambda it: itertools.islice(it, 3)).collect(), calls.value"""),
    "a generator changes what it has yielded": (
        ([[{"items": [0, 1]}] * 2], [1, 2]), """
def grow(n):
    items = []
    for i in range(n):
        items.append(i)
        yield {"items": items}
made = P([2]).flatMap(grow)
made.glom().collect(), made.map(lambda d: len(d["items"])).collect()"""),
}


@pytest.mark.parametrize("options", [(PLAIN,), ("--no-native",), ()])
def test_objects_behave_as_in_python(tmp_path, options):
    given = results(tmp_path, [PRELUDE + script for _, script in PROGRAMS.values()], *options)
    wrong = [f"{name}: {result}" for name, result in zip(PROGRAMS, given, strict=True)
             if result != repr(PROGRAMS[name][0])]
    assert not wrong, "\n".join(wrong)


LARGE_GROUP = PRELUDE + """
groups = sc.range(30_000, numSlices=1).map(lambda n: (0, {"n": n, "pad": ["x" * 99]})).groupByKey()
def outcome(f):
    try:
        return groups.values().map(f).first()
    except Exception as error:
        return "too large to keep in memory" in str(error)
def once(rows):
    return sum((r.update(n=1), r["n"])[1] for r in rows)
def held(rows):
    kept = list(rows)
    return once(kept), sum(r["n"] for r in rows)
def parts(rows):
    for pad in [r["pad"] for r in rows]:
        pad.append(1)
    return sum(len(r["pad"]) for r in rows)
def again(rows):
    return once(rows), sum(r["n"] for r in rows)
outcome(once), outcome(held), outcome(parts), outcome(again)"""


@pytest.mark.parametrize("options", [(), ("--no-native",)])
def test_a_lost_change_to_a_group_that_does_not_fit_is_an_error(tmp_path, options):
    right = 30_000, 30_000
    allowed = [True] if options else [True, right]  # The machine holds on to objects for a while.
    assert results(tmp_path, [LARGE_GROUP], "--task-memory", "1M", *options)[0] in [
        repr((30_000, right, 60_000, last)) for last in allowed]


OBJECTS = PRELUDE + """
GONE, DEFAULTS = object(), {"tags": [], "n": 7}
@dataclasses.dataclass
class Box:
    tags: list
    def strip(self): self.tags.append("s")
    def __getitem__(self, key): return self.tags
def show(value):
    if isinstance(value, dict): return {key: show(each) for key, each in value.items()}
    if value is GONE or type(value) is object: return "gone"
    return value if isinstance(value, (int, str)) else (
        show(value.tags) if isinstance(value, Box) else [show(each) for each in value])
def reusing(p):
    for n in range(2):
        p[0]["tags"].append(n)
        yield p
def window(pairs):
    held = {"tags": []}
    for p in pairs:
        held["tags"].append(len(p[1]))
        yield held, p[1]
def relay(pairs):
    before = None
    for p in pairs:
        if before: before[1].append(len(p[1]))
        yield (before := p)
def spread(rows):
    for p in rows: p[1].append(len(rows))
    return [p for p in rows]
"""

# A record is a pair: something with ["tags"], and a list.
SOURCES = ["P([({'tags': [n]}, []) for n in range(70)])",
           "P([(Box([]), [n]) for n in range(70)])",
           "P([(collections.OrderedDict(tags=[]), [n]) for n in range(9)])",
           "P(range(70)).map(lambda n: ({'tags': []}, [n]))"]
STEPS = [
    "map(lambda p: (p[0], p[0]['tags']))", "map(lambda p: ({'tags': p[1]}, p[1]))",
    "map(lambda p: (Box(p[1]), p[0]['tags']))", "map(lambda p: (p[0], list(p[1])))",
    "map(lambda p: (DEFAULTS, p[1]) if len(p[1]) % 2 else p)",
    "map(lambda p: (p[1].append(len(p[0]['tags'])), p)[1])",
    "map(lambda p: (heapq.heappush(p[0]['tags'], 1) if 's' not in p[0]['tags'] else 0, p)[1])",
    "map(lambda p: (operator.methodcaller('append', 5)(p[0]['tags']), p)[1])",
    "map(lambda p: (p[0].strip() if isinstance(p[0], Box) else 0, p)[1])",
    "map(lambda p: (p[0], p[1] + [int(p[0]['tags'] is p[1])]))",
    "map(lambda p: (eval('p[1].append(2)'), p)[1])", "filter(lambda p: len(p[1]) != 2)",
    "map(lambda p: GONE if len(p[1]) == 2 else p).filter(lambda p: p is not GONE)",
    "flatMap(lambda p: [p, p])", "flatMap(lambda p: [(p[0], []), (p[0], p[1])])",
    "flatMap(reusing)", "mapPartitions(window)", "mapPartitions(relay)",
    "mapPartitions(lambda it: itertools.islice(it, 5))", "glom().flatMap(lambda ps: ps)",
    "zipWithIndex().keys()", "cache()", "sortBy(lambda p: (p[1].append(0), 0)[1])",
    "keyBy(lambda p: 0).groupByKey().values().flatMap(spread)",
]


def test_generated_programs_with_aliases_match_plain_loops(tmp_path):
    dice = random.Random(SEED)
    scripts = [".".join([dice.choice(SOURCES), *dice.choices(STEPS, k=dice.randint(2, 4)),
                         dice.choice(["map(show)", "glom().map(show)"]), "collect()"])
               for _ in range(40)]
    check_against_plain_loops(tmp_path, scripts, OBJECTS)
