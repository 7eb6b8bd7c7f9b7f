"""`with`, `finally`, `match`, recursion, tables of functions, and what uses up a generator."""

import sys

import pytest
from lowered import (ANYTHING, NUMBERS, ODD_NUMBERS, ROWS, SEQUENCES, TEXTS, check_exact,
                     check_native)
from programs import check_against_plain_loops, results

NESTED = [1, "a", [], [1, [2, [3, {"a": [4, {}]}]], 5], {"a": {"b": {"c": 1}, "d": [2]}, "e": 3}]
SHAPES = '''
import dataclasses
@dataclasses.dataclass
class Point:
    x: object
    y: object = 0
'''
RULES = '''
import dataclasses
@dataclasses.dataclass(frozen=True)
class Rule:
    pattern: object
    test: object
    def holds(self, x): return bool(self.pattern.search(x)) and self.test(x)
class Longer:
    def __init__(self, size): self.size = size
    def __call__(self, x): return len(x) > self.size
RULES = [Rule(re.compile("a"), str.islower), Rule(re.compile("[0-9]"), lambda x: "." in x)]
TESTS = [Longer(2), Longer(20), str.isdigit]
TABLE = {n: (lambda n: lambda x: x[:n] + str(n))(n) for n in range(70)}
'''

# The machine does all of each for these records, unless Python raises.
NATIVE = {
    "def f(x):\n log = []\n for c in x[:4]:\n  try:\n   try:\n    if c == 'b': continue\n"
    "    if c == ',': break\n    if c == '7': return log\n    log.append(int(c))\n"
    "   finally: log.append(c)\n  except ValueError: log.append(None)\n  finally: log.append(0)\n"
    " return log": [*TEXTS[:14], "17", "2.5"],
    "def f(x):\n try: return x[1]\n finally:\n  if len(x) > 5: return 'long'": TEXTS,
    "def f(x):\n n = 1\n try: return n\n finally: n = 2": [0],
    "import contextlib\ndef f(x):\n with contextlib.suppress(ValueError, KeyError):\n"
    "  return int(x)\n return 'none'": [*TEXTS[:8], "17"],
    "def f(x):\n match x:\n  case 0 | 1 | 'a': return 'small'\n  case None | True: return 'one'\n"
    "  case int(n) | float(n) if n < 0: return -n\n  case str(): return 'text'\n"
    "  case _: return x": [*NUMBERS, *TEXTS, None],
    "def f(x):\n match x:\n  case []: return 0\n  case [a]: return a\n"
    "  case [3, *rest]: return rest\n"
    "  case (a, 1) | [1, a, _]: return a, 1\n  case [a, *_, 5 as b]: return a + b\n"
    "  case [*most, last]: return most, last": [*SEQUENCES, "ab", 1],
    "def f(x):\n match x:\n  case {'a': 1, **rest}: return rest\n  case {'n': {'a': a}}: return a\n"
    "  case {'b': str(b), 'c': [c, *_]}: return b, c\n  case {}: return 'other'": [*ROWS, [], 1],
    SHAPES + "def f(x):\n match Point(x, x):\n  case Point(0, y): return y\n"
    "  case Point(x=float(), y=y) if y > 1: return -y\n  case Point(): return 'any'": NUMBERS,
    "def f(n):\n return n if n < 2 else f(n - 1) + f(n - 2)": range(12),
    "def odd(n): return n > 0 and f(n - 1)\ndef f(n): return n < 1 or odd(n - 1)": range(9),
    "def f(x):\n if isinstance(x, dict): return {k: f(v) for k, v in x.items()}\n"
    " return [f(each) for each in x] if isinstance(x, list) else str(x)": NESTED,
    "def f(x):\n flat, count = {}, 0\n def walk(value, path=''):\n  nonlocal count\n  count += 1\n"
    "  if not isinstance(value, dict): flat[path] = value\n  else:\n"
    "   for k in value: walk(value[k], path + '.' + k)\n walk(x)\n return flat, count": NESTED,
    "def walk(x, depth):\n if isinstance(x, list):\n"
    "  for each in x: yield from walk(each, depth + 1)\n"
    " elif isinstance(x, dict):\n  for k in x:\n   for found in walk(x[k], depth): yield found\n"
    " else: yield x, depth\n"
    "f = lambda x: (list(walk(x, 0)), sum(d for _, d in walk(x, 1)), any(walk(x, 0)))": NESTED,
    "def f(x):\n if len(x) > 3: half = f(x[:2])\n if len(x) > 1: f(x[1:2])\n"
    " return half + 1 if len(x) > 3 else 0": TEXTS,
    RULES + "f = lambda x: ([r.holds(x) for r in RULES], [r.test(x) for r in RULES], "
    "[t(x) for t in TESTS], TABLE[len(x) % 70](x))": TEXTS[:16],
    "def cut(x): return x[1:]\ndef f(x):\n for step in [cut, str.upper, cut]: x = step(x)\n"
    " return {'a': cut, 'b': len}['ab'[len(x) % 2]](x)": TEXTS[:16],
    "lambda x: {**collections.Counter(x)}": SEQUENCES,
    "lambda x: ({**x, 'a': 0}, {**x, **{'z': 1}}, {'z': 1, **x})": ROWS,
    "lambda x: (sum(n for n in x), sum((n / 3 for n in x), 0.5), list(set(n for n in x)), "
    "list(frozenset(n for n in x)), dict((n, 1) for n in x), collections.Counter(n for n in x))":
        SEQUENCES,
}

# These only have to be right.
EXACT = [
    "def chunks(x):\n part = []\n for each in x:\n  part.append(each)\n  yield part\n"
    "  part.clear()\n"
    "f = lambda x: sum(chunks(x), [])",
    "def same(x):\n held = [0]\n for held[0] in x: yield held\n"
    "f = lambda x: ([[h[0] for h in g] for _, g in itertools.groupby(same(x), len)], "
    "[(k, next(g)[0]) for k, g in itertools.groupby(same(x), lambda h: h[0])])",
    "def pairs(x):\n pair = [0, 0]\n for pair[0] in x: yield pair\nf = lambda x: dict(pairs(x))",
    *(f"lambda x: bool({name}(each if n < 2 else 1 // 0 for n, each in enumerate(x)))"
      for name in ("sum", "dict", "set", "frozenset", "collections.Counter", "math.fsum",
                   "{1}.issuperset", "tuple")),
    "lambda x: sum((n for n in (x, 0.1, 1e16, x, 3, -1e16, True, 0.2)), x)",
    "lambda x: sum(n for n in (1, x, 0.1, 2 ** 70, 0.2, x, 0.3, 1j, 1e16j, 0.1j, -1e16j))",
    "def f(x):\n items = [x, 1]\n return (lambda *given: given)(*items, items.pop())",
    "def f(x):\n items = [x, 1]\n return (lambda *given, k: given)(*items, k=items.pop())",
    "def f(x):\n named = {'a': x}\n return dict(**named, b=named.pop('a'))",
    "def f(x):\n items = [x]\n"
    " return '%s, 9%% %5r' % (items, items.pop()), '%s%d' % (items, len(x))",
    "def again(): raise\ndef f(x):\n try: return int(x)\n except (TypeError, ValueError): again()",
    "import sys\ndef name(): return sys.exc_info()[0].__name__\n"
    "def f(x):\n try: return int(x)\n except Exception: return name()",
    "import sys\ndef f(x):\n log = []\n try:\n  try: x[9]\n"
    "  finally: log.append(sys.exc_info()[0])\n"
    " except Exception: pass\n return repr(log)",
    "class Guard:\n def __init__(self, log): self.log = log\n def __enter__(self): return 1\n"
    " def __exit__(self, kind, error, tb):\n  self.log.append(repr(error))\n"
    "  return kind is TypeError\n"
    "def f(x):\n log = []\n for _ in 'ab':\n  with Guard(log) as a, Guard(log):\n"
    "   if x == 1: continue\n   if x == 2: return log\n   log.append(a + x[1])\n return log",
    "def f(x):\n with x: return 1",
    "def f(x):\n match x:\n  case [a, b, *c]: return a, c\n  case {1: a}: return a\n"
    "  case complex(real=0.0, imag=y) | range(stop=y): return y\n"
    "  case object(nothing=_): return 1",
    "def f(x):\n return f(x)",
]
if sys.version_info >= (3, 15):
    EXACT += ["lambda x: {**d for d in x}", "lambda x: {**d for d in [x, x]}",
              "lambda x: [*d for d in x]", "lambda x: sorted({*d for d in x}, key=repr)",
              "lambda x: list((*d for d in [x, x]))"]


@pytest.mark.parametrize("source", NATIVE, ids=lambda source: source[-50:])
def test_statements_stay_native(run, source):
    check_native(run, source, list(NATIVE[source]))


def test_statements_give_pythons_answer_for_any_record(run):
    right, _ = check_exact(run, [*list(NATIVE)[:8], *EXACT], [*ANYTHING[::2], *ODD_NUMBERS, *ROWS])
    assert right > 300


def test_a_generator_that_is_dropped_is_closed_at_once(tmp_path):
    check_against_plain_loops(tmp_path, [f"""
def numbers(log):
    try:
        yield 1
        yield 2
    {ending}:
        log.append("closed")
def f(x):
    log = []
    for n in numbers(log):
        break
    return n, list(log)
sc.parallelize([0], 1).map(f).collect()""" for ending in ("finally", "except GeneratorExit")])


def test_recursion_goes_on_through_later_steps_and_collections_of_garbage(tmp_path):
    check_against_plain_loops(tmp_path, ["""
def walk(n):
    if n:
        yield from walk(n - 1)
        yield n
        yield from walk(n - 1)
sc.parallelize(range(70), 1).flatMap(lambda n: walk(n % 5)).flatMap(walk).map(str).collect()""", """
def build(n):
    return [str(n) * 50_000] + [len(each) for each in [build(n - 1)]] + [n] if n else []
sc.parallelize([400], 1).map(lambda n: (build(n)[1:], len(build(n)[0]))).collect()"""])


def test_a_handler_logs_the_exception_with_its_frames(tmp_path):
    script = """
import io, logging, re
def inner(x): return 1 // x
def f(x):
    text = io.StringIO()
    log = logging.Logger("test")
    log.addHandler(logging.StreamHandler(text))
    try:
        return inner(x)
    except ZeroDivisionError:
        log.exception("record %s", x)
    return re.findall(r"record 0|line \\d+, in \\w+|Zero\\w+", text.getvalue())
sc.parallelize([1, 0], 1).map(f).collect()"""
    assert results(tmp_path, [script]) == [repr(
        [1, ["record 0", "line 8, in f", "line 2, in inner", "ZeroDivisionError"]])]
