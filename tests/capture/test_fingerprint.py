"""A function's fingerprint changes with whatever can alter its results, and with nothing else."""

import errno
import sys

import pytest

from rddfs.capture import modules
from rddfs.capture.fingerprint import Fingerprint


def reach(source, path="script.py"):
    """Of the function `f` that the source defines."""
    scope = {"__name__": "__main__"}
    exec(compile(source, path, "exec"), scope)
    return Fingerprint(scope["f"])


def fingerprint(source, path="script.py"):
    return reach(source, path).digest


CLASS = "class P:\n  k = {}\n  def m(self): return {}\nf = lambda x: P().m()"
DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass P:\n  x: int = {}\nf = lambda x: P()"
ENUM = "import enum\nclass E(enum.Enum):\n  A = {}\nf = lambda x: E(x)"
CACHED = "import functools\n@functools.cache\ndef f(n): return f(n - 1) if n else {}"

SAME = {
    "a comment": ("f = lambda x: x + 1", "# why\n\nf = lambda x: x + 1  # how"),
    "a parameter's name": ("f = lambda x: x + 1", "f = lambda line: line + 1"),
    "a local's name": ("def f(x):\n  a = x\n  return a", "def f(x):\n  b = x\n  return b"),
    "a helper's name": ("def g(x): return -x\nf = lambda x: g(x)",
                        "def h(y): return -y\nf = lambda x: h(x)"),
    "a global's name": ("A = 3\nf = lambda x: x + A", "B = 3\nf = lambda x: x + B"),
    "a name beside a keyword": ("f = lambda x: max(x, key=len)", "f = lambda y: max(y, key=len)"),
    "an unused global": ("A = 1\nf = lambda x: x", "A = 2\nf = lambda x: x"),
    "a set's spelling": ("S = {1, 2}\nf = lambda x: x in S", "S = {2, 1}\nf = lambda x: x in S"),
    "a name beside the key dir": ("f = lambda a: a['dir']", "f = lambda b: b['dir']"),
    "a class's place": (CLASS.format(1, 2), "\n\n" + CLASS.format(1, 2)),
    "a dataclass's place": (DATACLASS.format(1), "\n" + DATACLASS.format(1)),
    "an enum's place": (ENUM.format(1), "\n" + ENUM.format(1)),
    "the generator's state": ("from random import random\nf = lambda x: random()",
                              "from random import random\nrandom()\nf = lambda x: random()"),
}

DIFFERENT = {
    "a constant": ("f = lambda x: x + 1", "f = lambda x: x + 2"),
    "a constant's type": ("f = lambda x: 1", "f = lambda x: 1.0"),
    "a zero's sign": ("f = lambda x: 0.0", "f = lambda x: -0.0"),
    "an attribute": ("f = lambda x: x.lower()", "f = lambda x: x.upper()"),
    "a built-in": ("f = lambda x: min(x)", "f = lambda x: max(x)"),
    "a hidden built-in": ("f = lambda x: max(x)", "max = min\nf = lambda x: max(x)"),
    "a default": ("f = lambda x, n=1: n", "f = lambda x, n=2: n"),
    "a keyword default": ("f = lambda x, *, n=1: n", "f = lambda x, *, n=2: n"),
    "a closure": ("f = (lambda n: lambda x: n)(1)", "f = (lambda n: lambda x: n)(2)"),
    "a nested global": ("A = 1\nf = lambda x: [A for _ in x]",
                        "A = 2\nf = lambda x: [A for _ in x]"),
    "swapped globals": ("A, B = 1, 2\nf = lambda x: A - B", "A, B = 1, 2\nf = lambda x: B - A"),
    "a helper's helper": ("h = lambda: 1\ng = lambda: h()\nf = lambda x: g()",
                          "h = lambda: 2\ng = lambda: h()\nf = lambda x: g()"),
    "parameters named by a call": ("g = lambda a, b: a\nf = lambda x: g(a=1, b=2)",
                                   "g = lambda b, a: b\nf = lambda x: g(a=1, b=2)"),
    "parameters named by data": ("g = lambda a, b: a\nf = lambda x: g(**x)",
                                 "g = lambda b, a: b\nf = lambda x: g(**x)"),
    "names under locals()": ("f = lambda a: locals()", "f = lambda b: locals()"),
    "a name that is read": ("def g(): pass\nf = lambda x: g.__name__",
                            "def h(): pass\nf = lambda x: h.__name__"),
    "a dict's order": ("D = {1: 0, 2: 0}\nf = lambda x: D", "D = {2: 0, 1: 0}\nf = lambda x: D"),
    "a set's order": ("S = set([0, 8])\nf = lambda x: list(S)",
                      "S = set([8, 0])\nf = lambda x: list(S)"),
    "a constant set's order": ("f = lambda x: [n for n in {0, 8}]",
                               "f = lambda y: [m for m in {8, 0}]"),
    "an annotation that is read": ("def g(a: int): pass\nf = lambda x: g.__annotations__",
                                   "def g(a: str): pass\nf = lambda x: g.__annotations__"),
    "a set's member": ("S = {1}\nf = lambda x: S", "S = {True}\nf = lambda x: S"),
    "a shared list": ("A = B = []\nf = lambda x: A is B", "A, B = [], []\nf = lambda x: A is B"),
    "a pattern's flags": ("import re\nf = re.compile('a').match",
                          "import re\nf = re.compile('a', re.I).match"),
    "a module": ("import math as m\nf = lambda x: m.sqrt(x)",
                 "import cmath as m\nf = lambda x: m.sqrt(x)"),
    "a handler's reach": ("def f(x):\n  a = x()\n  try: b = x()\n  except E: pass",
                          "def f(x):\n  try: a = x(); b = x()\n  except E: pass"),
    "a class's attribute": (CLASS.format(1, 2), CLASS.format(3, 2)),
    "a method": (CLASS.format(1, 2), CLASS.format(1, 3)),
    "a field's default": (DATACLASS.format(1), DATACLASS.format(2)),
    "an enum's value": (ENUM.format(1), ENUM.format(2)),
    "a cached function": (CACHED.format(1), CACHED.format(2)),
}


@pytest.mark.parametrize("change", SAME)
def test_the_fingerprint_ignores(change):
    before, after = SAME[change]
    assert fingerprint(before) == fingerprint(after, "renamed.py")


@pytest.mark.parametrize("change", DIFFERENT)
def test_the_fingerprint_follows(change):
    before, after = DIFFERENT[change]
    assert fingerprint(before) != fingerprint(after)


@pytest.mark.parametrize("source, is_random", [
    ("f = lambda r: (r['uuid'], r['random'])", False),
    ("f = lambda r: (r.uuid, r.random, r.secrets)", False),
    ("random = 3\nf = lambda r: r + random", False),
    ("import uuid\nf = lambda r: uuid.UUID(r).hex", False),
    ("import uuid\nf = lambda r: uuid.uuid4()", True),
    ("from uuid import uuid4 as new\nf = lambda r: new()", True),
    ("from os import urandom as noise\nf = lambda r: noise(4)", True),
    ("from random import choice as f", True),
    ("import random as dice\nf = lambda r: dice.randrange(6)", True),
    ("def f(r):\n  import secrets\n  return secrets.token_hex()", True),
    ("def f(r):\n  import numpy\n  return numpy.random.rand()", True),
])
def test_random_numbers_are_known_by_where_they_come_from(source, is_random):
    assert reach(source).draws_random_numbers() == is_random


@pytest.fixture
def with_modules(tmp_path, monkeypatch):
    """Gives the fingerprint of a source, after writing the modules outer and inner anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        sys.modules.pop("outer", None)
        sys.modules.pop("inner", None)
        modules._read.cache_clear()

    def measure(source, inner):
        forget()
        (tmp_path / "outer.py").write_text("def g(x):\n  import inner\n  return inner.N\n")
        (tmp_path / "inner.py").write_text(inner)
        return fingerprint(source)

    yield measure
    forget()


@pytest.mark.parametrize("source", ["from outer import g as f",
                                    "import outer\nf = lambda x: outer.g(x)",
                                    "def f(x):\n  from outer import g\n  return g(x)"])
def test_the_fingerprint_follows_the_code_of_modules_at_any_distance(with_modules, source):
    first = with_modules(source, "N = 1")
    assert with_modules(source, "# a comment\nN = 1") == first
    assert with_modules(source, "N = 2") != first


def test_a_module_edited_after_it_was_fingerprinted_is_stale(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("N = 1")
    digest = modules.Module("edited", str(path)).digest
    path.write_text("N = 2")
    with pytest.raises(OSError) as raised:
        modules.check(str(path), digest)
    assert raised.value.errno == errno.ESTALE
