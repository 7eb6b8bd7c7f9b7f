"""Instances that travel as shapes and fields come back as pickle would bring them."""

import pytest

CLASSES = """
import collections, dataclasses, enum, fractions, functools, ipaddress, typing, urllib.parse
from pyspark.sql import Row
from rddfs import _engine

Point = collections.namedtuple("Point", "x y")

class Typed(typing.NamedTuple):
    x: int
    y: int = 0
    def norm(self): return abs(self.x)

class Derived(Point):
    def swapped(self): return Derived(self.y, self.x)

class Backwards(Point):
    def __lt__(self, other): return tuple(self) > tuple(other)

@dataclasses.dataclass(frozen=True, order=True)
class Frozen:
    x: object
    y: object = None

@dataclasses.dataclass(frozen=True)
class Caching:
    x: object
    @functools.cached_property
    def twice(self): return self.x * 2

@dataclasses.dataclass(frozen=True, slots=True)
class FrozenSlots:
    x: object

@dataclasses.dataclass(frozen=True)
class Partly:
    x: int
    note: str = dataclasses.field(compare=False)

@dataclasses.dataclass
class Mutable:
    x: object
    y: object = None

@dataclasses.dataclass(slots=True)
class Slots:
    x: object

class Counting:
    made = 0
    def __init__(self): Counting.made += 1; self.__dict__["x"] = 1
    x = property(lambda self: 2)
    def __repr__(self): return repr(vars(self))

class Hooked:
    def __getstate__(self): return {"x": 1}
    def __repr__(self): return "Hooked"

class Colour(enum.Enum):
    RED = 1
    CRIMSON = 1
    BLUE = ("b", 2.0)

Level = enum.IntEnum("Level", "LOW HIGH")
Rights = enum.Flag("Rights", "READ WRITE")

def is_native(record):
    return b"\\x80\\x05" not in _engine.encode([record])

def through_workers(*records):
    return sc.parallelize(records, 2).map(lambda record: [record][:].pop()).collect()

def counts(*keys):
    pairs = sc.parallelize(keys, 3).map(lambda key: (key, 1))
    return sorted(pairs.reduceByKey(lambda a, b: a + b).values().collect())

def noted(frozen):
    object.__setattr__(frozen, "note", 1)
    return frozen
"""


@pytest.fixture(scope="module")
def ask(run):
    """Evaluates an expression in a script that has the classes."""
    main = "vars(__import__('__main__'))"
    run(f"exec(source, {main})", source=CLASSES)
    return lambda text: run(f"eval(text, {main})", text=text)


@pytest.mark.parametrize("record, native", [
    ("Point(1, 'é')", True), ("Typed(1)", True), ("Derived(1, [2])", True),
    ("Row(a=1, b=Row(c=None))", True), ("Frozen(1, (2, Point(3, 4)))", True),
    ("FrozenSlots(1)", True), ("Mutable([1], {'a': Mutable(2)})", True), ("Slots(1)", True),
    ("Counting()", True), ("Colour.CRIMSON", True), ("Colour.BLUE", True),
    ("ipaddress.ip_address('10.0.0.1')", True), ("urllib.parse.urlparse('//a/b')", True),
    ("{Frozen(1): Colour.RED}", True),
    ("Backwards(1, 2)", False), ("Row(1, 2)", False), ("Row('a', 'a')(1, 2)", False),
    ("Row('a', 'b')(1)", False), ("Partly(1, 'a')", False), ("Hooked()", False),
    ("noted(Frozen(1))", False), ("Caching(1)", False),
    ("Mutable({1})", False), ("Level.LOW", False),
    ("Rights.READ | Rights.WRITE", False), ("{Counting(): 1}", False),
])
def test_an_instance_keeps_its_class_and_fields(ask, record, native):
    assert ask(f"is_native({record})") == native
    assert ask(f"[(type(each) is type({record}), repr(each)) for each in through_workers({record})]"
               ) == [(True, ask(f"repr({record})"))]


def test_coming_back_runs_no_constructor(ask):
    assert ask("(record := Counting(), made := Counting.made, _engine.decode("
               "_engine.encode([record])), Counting.made - made)[-1]") == 0


@pytest.mark.parametrize("make", ["Mutable", "Point", "Frozen"])
@pytest.mark.parametrize("part", ["[]", "Mutable(1)", "{1}"])
def test_a_part_that_is_held_twice_stays_one(ask, make, part):
    assert ask(f"(copy := through_workers({make}(part := {part}, (part,)))[0]).x is copy.y[0]")


def test_an_object_that_holds_itself_still_does(ask):
    assert ask("(m := Mutable([]), m.x.append(m), "
               "[each.x[0] is each for each in through_workers(m)])[-1]") == [True]


def test_shapes_without_end_become_objects(ask):
    assert ask("sc.range(5000, numSlices=1).map(lambda n: Row(**{f'f{n}': n})).repartition(2)"
               ".map(lambda row: row[f'f{row[0]}']).sum()") == sum(range(5000))


@pytest.mark.parametrize("keys", [
    "Point(1, 2), (1.0, 2), Row(a=True, b=2), Typed(1, 2), Derived(1, 2), Point(2, 1)",
    "Frozen(1), Frozen(1.0), noted(Frozen(1)), Frozen(fractions.Fraction(1)), FrozenSlots(1)",
    "Frozen(frozenset('a')), noted(Frozen(2, frozenset('a'))), Frozen(2, frozenset('a'))",
    "Partly(1, 'a'), Partly(1, 'b'), Partly(2, 'a')",
    "Colour.RED, Colour.CRIMSON, Colour.BLUE, 1, Level.LOW, ('RED', 1)",
    "ipaddress.ip_address(1), ipaddress.ip_address('0.0.0.1'), 1, (1,)",
])
def test_keys_are_equal_as_in_a_dict(ask, keys):
    assert ask(f"counts({keys})") == ask(f"sorted(collections.Counter([{keys}]).values())")


@pytest.mark.parametrize("make", ["Point", "Frozen", "Backwards", "Row('x', 'y')"])
def test_instances_sort_as_in_python_and_keep_their_class(ask, make):
    pairs = f"[({make}(n % 3, str(n)), n) for n in range(40)]"
    assert ask(f"repr(sc.parallelize({pairs}, 3).sortByKey().collect())") == ask(
        f"repr(sorted({pairs}, key=lambda pair: pair[0]))")


def test_a_named_tuple_of_two_is_a_pair(ask):
    assert ask("sc.parallelize([Point('a', 1), Row(k='a', v=2)]).reduceByKey(max).collect()") == [
        ("a", 2)]


def test_a_class_that_a_task_makes_travels_with_its_records(ask):
    assert ask("sc.range(2).map(lambda n: collections.namedtuple('Own', 'n')(n)).repartition(1)"
               ".map(repr).collect()") == ["Own(n=0)", "Own(n=1)"]
