"""A set is iterated natively, in just the order that CPython gives it."""

import datetime
import decimal
import os
import random
import re

import pytest
from lowered import ANYTHING, TEXTS, ask, check_exact, check_native

dice = random.Random(int(os.environ.get("RDDFS_SEED", 0)))

MAKERS = [
    lambda: dice.randrange(40), lambda: dice.randrange(-2**63, 2**63),
    lambda: dice.randrange(99) << 9,
    lambda: "".join(dice.choices("abcdé€😀", [30, 30, 30, 30, 2, 1, 1], k=dice.randrange(20))),
    lambda: dice.choice(TEXTS) * dice.randrange(9), lambda: dice.randbytes(dice.randrange(12)),
    lambda: (dice.randrange(-3, 3), dice.choice(TEXTS), (dice.random() < 0.5,)),
    lambda: dice.choice([-1, -2, 1, 1.0, True, 2**61 - 1, 2**61, (), dice.random(),
                         datetime.date(2024, 1, dice.randrange(1, 30)), decimal.Decimal("1.50")]),
]
SIZES = [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 15, 16, 18, 19, 20, 32, 37, 38, 76, 77, 150, 310]


def overlapping(count):
    make = dice.choice(MAKERS)
    pool = [make() for _ in range(dice.choice(SIZES) + 1)]
    return [[dice.choice(pool) if dice.random() < 0.5 else make()
             for _ in range(dice.choice(SIZES))] for _ in range(count)]


RECORDS = [overlapping(3) for _ in range(120)]
PRELUDE = """
STOP = {*range(0, 40, 3), "", "a"}
def added(members, *others):
    for each in others:
        members.update(each)
    return members
def f(x):
    a, b, c = x
    return """


def check_both_ways(run, expression, records=RECORDS):
    """repr() is CPython's, which also shows whether the real set has the same table."""
    check_native(run, f"{PRELUDE}list({expression})", records)
    boxed = f"repr(s := {expression}), s.__sizeof__(), repr(s | {{0.5}}), repr(s.copy())"
    check_exact(run, [PRELUDE + boxed], records)


@pytest.mark.parametrize("expression", [
    "set(a)", "{each for each in a}", "frozenset(a)", "set({each: 0 for each in a})",
    "set(collections.Counter(a))", "set(set(a))",
    "frozenset(set(a)).copy()", "set(a).copy().copy()",
    "set(a) | set(b) | set(c)", "frozenset(a) | frozenset(b)",
    "frozenset(a).union(b).union(set(c))",
    "added(set(a), set(b), c, {each: 0 for each in a + c})", "added(set(), set(a), b)",
    "set(a) & set(b)", "set(a).intersection(b)", "(s := set(a)) & s", "(s := set(a)) | s",
    "set(a + b) - set(c)", "frozenset(a + b) - set(b[:3]) | set(c)", "set(a + b).difference(b[:2])",
    "set(a).difference(a[::2])", "set(a).difference(a[3:]) | set(b)",
    "set(a).difference({each: 0 for each in b})", "set(a) - STOP", "STOP & set(a)",
    "added({0}, a, STOP)", "functools.reduce(lambda s, each: s | {each}, a, set())",
])
def test_a_set_has_cpythons_order(run, expression):
    check_both_ways(run, expression)


def test_a_large_set_grows_more_slowly(run):
    check_both_ways(run, "{each * 7919 % 1000003 for each in range(a)}", [(170_000, 0, 0)])


def test_what_only_cpython_knows_the_order_of_is_left_to_it(run):
    expressions = ["STOP | set(a)", "added(set(STOP), a, set(b))", "STOP - set(a[:2])",
                   "added(set(a + b) - set(b[:1]), c)"]
    check_exact(run, [f"{PRELUDE}[each for each in {text}]" for text in expressions], RECORDS[:60])
    check_native(run, f"{PRELUDE}len(STOP | set(a))", RECORDS)


@pytest.mark.parametrize("expression", [
    "min(set(map(str, a)), key=len, default=0), max(set(map(str, a)), default=0)",
    "','.join({str(each) for each in a}), tuple(set(a)), dict(zip(set(a), set(b)))",
    "set(a).isdisjoint(b), set(a).isdisjoint(set(b)), set(a[:2]).issubset(set(a[1:]))",
    "set(a).issuperset(set(a[:9])), any(each in a for each in STOP), set(a) == set(a[::-1])",
])
def test_what_iterates_a_set_is_native(run, expression):
    check_native(run, PRELUDE + expression, RECORDS)


def test_a_set_that_changes_in_its_own_loop(run):
    changes = ["s.add(0.5)", "s.discard(each)", "s.add((each,)); s.discard(each)",
               "s.discard(each); s.add((each,))", "s.add(each)", "s.clear()", "repr(s)"]
    check_exact(run, [f"def f(x):\n s, seen = set(x[0]), []\n for each in s:\n  seen.append(each)\n"
                      f"  if len(seen) in (2, 3): {change}\n return seen, list(s)"
                      for change in changes], RECORDS[:40])


def test_anything_may_be_given_to_a_set(run):
    uses = ["list(set(x))", "list({1, 'a'}.union(x))", "list({1, 'a'}.difference(x))",
            "list({1, 'a'}.intersection(x))", "{1}.isdisjoint(x)", "{1}.issubset(x)",
            "x.issubset({1})"]
    steady = [each for each in ANYTHING if not re.search("None|nan", repr(each))]  # by address
    assert check_exact(run, [f"lambda x: {use}" for use in uses], steady)[0]


BOTH_WAYS = """
import pickle
make = lambda w: {value}
def merge(a, b):
    {merge}
def f(sc, words):
    plain = pickle.loads(pickle.dumps(functools.reduce(merge, map(make, words))))
    return repr(sc.parallelize(words, 1).map(make).reduce(merge)), repr(plain)
"""


@pytest.mark.parametrize("value, merge", [
    ("{w}", "return a | b"), ("{w}", "a |= b; return a"), ("set(w)", "return (a | b) - {'a'}"),
    ("frozenset([w, 1])", "return a.union(b)"), ("(1, {w})", "return a[0] + b[0], a[1] | b[1]"),
])
def test_sets_that_a_reducer_unites_have_cpythons_order(run, value, merge):
    words = [MAKERS[3]() for _ in range(900)]
    ask(run, "execution", "abs")
    folded, plain = run("__import__('differential').define(source)(sc, words)", words=words,
                        source=BOTH_WAYS.format(value=value, merge=merge))
    assert folded == plain
