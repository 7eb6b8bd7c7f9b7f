"""The ways in which parsers make their records run natively, and give Python's answers."""

import pytest
from lowered import ANYTHING, check_exact, check_native
from programs import check_against_plain_loops, results

TYPES = """
import collections, dataclasses, datetime, enum, functools, typing
class Hit(typing.TypedDict):
    name: str
    size: int
Level = enum.IntEnum("Level", "LOW HIGH")
class Method(str, enum.Enum):
    GET, PUT = "a", "bc"
@dataclasses.dataclass(frozen=True)
class Checked:
    size: int
    def __post_init__(self):
        if self.size > 2:
            raise ValueError(self.size)
"""
NATIVE = [
    "f = lambda x: Hit(name=x, size=len(x))",
    "def f(x):\n d = {'size': 0}\n d.update(name=x, size=len(d))\n return d",
    "f = lambda x: Checked(len(x)).size",
    "f = lambda x: (Checked(1).size, datetime.datetime(2026, 1, len(x)).replace("
    "tzinfo=datetime.timezone.utc))",
]
EXACT = [
    "f = lambda x: repr(Method(x))", "f = lambda x: repr(Level(x))", "f = lambda x: Level[x] + 1",
    "f = lambda x: Method(x) == x", "f = lambda x: Hit(x, size=1)", "f = lambda x: Checked(x).size",
    "def f(x):\n c = collections.Counter(a=1)\n c.update(a=x)\n return c",
    "def f(x):\n x.update(a=len(x), b=[])\n return x",
]


@pytest.mark.parametrize("source", NATIVE)
def test_making_a_record_needs_no_call_out(run, source):
    check_native(run, TYPES + source, ["a", "bc"])


def test_any_record_gives_pythons_answer(run):
    records = [*ANYTHING[::2], "a", "bc", "LOW", 1, 2.0, True, {"b": 1}]
    right, _ = check_exact(run, [TYPES + source for source in NATIVE + EXACT], records)
    assert right > 50


VALUES = """
import collections, dataclasses
@dataclasses.dataclass(frozen=True)
class Size:
    n: int
class Open(collections.namedtuple("Open", "n")):
    pass
LIMIT, FIRST = Size(0), Open(0)
FIRST.note = 0
two = sc.parallelize([1, 2], 1)
"""


def test_a_frozen_dataclass_or_a_named_tuple_may_still_be_changed(tmp_path):
    changes = [
        "size.__init__(9)", "object.__setattr__(size, 'n', 7)", "vars(size)['n'] += 1",
        "size.__dict__.update(n=5)", "LIMIT.__init__(n)", "object.__setattr__(LIMIT, 'n', n)",
        "pair.note = n", "setattr(pair, 'note', n)", "FIRST.note += n"]
    check_against_plain_loops(tmp_path, [f"""
def f(before):
    n = before[0]
    size, pair = Size(n), before[1]
    {change}
    return size, pair, before[2:]
changed = two.map(lambda n: (n, Open(n), LIMIT.n, FIRST.note)).map(f)
changed.map(lambda r: (r[0].n, getattr(r[1], "note", 0), r[2], LIMIT.n, FIRST.note)).collect()"""
                                         for change in changes], VALUES)


def test_a_network_may_be_given_an_attribute(tmp_path):
    assert results(tmp_path, ["""
import ipaddress
def f(n):
    network = ipaddress.ip_network("10.0.0.0/8")
    network.note = n
    return network.note
sc.parallelize([1, 2], 1).map(f).collect()"""]) == ["[1, 2]"]


def test_a_hook_that_is_a_class_method_may_keep_state(tmp_path):
    check_against_plain_loops(tmp_path, ["""
import enum
unknown = []
class Level(enum.Enum):
    OTHER = 0
    @classmethod
    def _missing_(cls, value):
        unknown.append(value)
        return cls.OTHER
sc.parallelize([1, 0, 2], 1).map(lambda n: (Level(n).name, len(unknown))).collect()"""])


def test_a_cached_property_is_worked_out_once(tmp_path):
    assert results(tmp_path, [f"""
import collections, dataclasses, functools
{heading}
    @functools.cached_property
    def items(self):
        return []
def f(n):
    value = Value(n)
    value.items.append(n)
    return value.items
sc.parallelize([1, 2], 1).map(f).collect()""" for heading in (
        "@dataclasses.dataclass(frozen=True)\nclass Value:\n    n: int",
        "class Value(collections.namedtuple('Value', 'n')):")]) == ["[[1], [2]]"] * 2
