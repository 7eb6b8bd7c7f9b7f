"""What stays in CPython or calls out, and why; and which reducers are seen for what they are."""

import struct

import pytest
from lowered import ask

EXECUTIONS = {
    "print": "python: it calls print",
    "lambda x, y: x": "python: a function is called with the wrong arguments",
    "eval('lambda x: x')": "python: the source of <lambda> cannot be read",
    "f = lambda x: x + 1\nf.__code__ = f.__code__.replace(co_argcount=1, co_names=('a',))":
        "python: the source of <lambda> does not match",
    "def f(x):\n class C: pass": "python: it has `class C:`",
    "lambda x: exec(x)": "python: it calls exec",
    "lambda x: open(x).read()": "python: it depends on when objects are freed",
    "lambda x: locals()": "python: it calls locals",
    "lambda x: x[0] is x[1]": "python: it uses `is`",
    "import traceback\ndef f(x):\n try: int(x)\n except ValueError: return traceback.format_exc()":
        "python: it has a `try`, and may look at a traceback",
    "def f(x):\n k = 1\n g = [lambda: k]\n k = 2\n return g": "python: k changes while",
    "lambda x: [lambda: k for k in (x, 1)]": "python: k changes while",
    "def f(x):\n for k in 'ab': x.append(k for _ in x)": "python: k changes while",

    "lambda x: print(x)": "call-out: it calls print",
    "lambda x: x.unheard_of()": "call-out: it calls the method unheard_of()",
    "lambda x: undefined": "call-out: it reads undefined",
    "lambda x: x(1)": "call-out: which function it calls depends on the record",
    "lambda x: x.strip(chars=' ')": "call-out: it calls strip() with other arguments",
    "lambda x: re.search('a', x, len(x))": "call-out: a pattern's flag is not a constant",
    r"lambda x: re.search(r'(a)?\1', x)": "call-out: a pattern refers back to a group",
    "def f(x):\n try: return f(x[1])\n except IndexError: pass": "call-out: it calls itself within",
    "def g(x):\n class C: pass\nf = lambda x: g(x)": "call-out: it has `class C:`",
    "def f(x):\n with x: pass": "call-out: it has a `with`",
    "n = 0\ndef f(x):\n global n\n n += 1": "call-out: it reads n, which may change",
    "seen = set()\ndef f(x):\n seen.add(x)": "call-out: it changes a set outside itself",

    "lambda x: (x.hour, list(set(x)), x + 99999999999999999999, collections.Counter(x))": "",
    "lambda x: (max(x, key=x.get), sorted(x, key=x.count), next(iter(x)))": "",
    "def f(x):\n if not x: raise KeyError(x)\n assert x != 1, 'no'\n return x": "",
    "def f(x):\n try: return int(x)\n except ValueError: print(x)": "",
    "def f(x):\n try: int(x)\n except ValueError: x.log(exc_info=True)": "",
    "import math\ndef f(x):\n import json\n return math.floor(x), json.loads(x)": "",
    "def f(x):\n import os.path\n return math.floor(x), os.path.basename(x)": "",
}

ADD, MAX, MIN, MAX_LAST, MIN_LAST, FIRST, LAST = range(7)
SHAPES = {
    "operator.add": [ADD],
    "lambda x, y: x + y": [ADD],
    "def f(a, b):\n a += b\n return a": [ADD],
    "max": [MAX],
    "lambda a, b: min(a, b)": [MIN],
    "lambda a, b: max(b, a)": [MAX_LAST],
    "lambda a, b: a if a < b else b": [MIN_LAST],
    "lambda a, b: a": [FIRST],
    "def f(a, b):\n if b > a:\n  return b\n return a": [MAX],
    "lambda a, b: (a[0] + b[0], max(a[1], b[1]), b[2])": [ADD, MAX, LAST],
    "def f(a, b):\n (s, n), (t, m) = a, b\n return s + t, n if n < m else m": [ADD, MIN_LAST],
    "lambda a, v: (a[0] + v, a[1] + 1, max(a[2], v))": [ADD, ADD, MAX],
    "lambda count, _: count + 1": [ADD],
    # These differ from each of the above for text, for NaN, or in what they raise.
    "lambda a, b: b + a": [],
    "lambda a, b: a if a >= b else b": [],
    "lambda a, b: a if a[0] > b[0] else b": [],
    "lambda a, b: (a[1] + b[1], a[0] + b[0])": [],
    "def f(a, b):\n x, y = b\n return a[0] + 1, a[1] + 1": [],
    "def f(a, b):\n unused = a[5]\n return a + b": [],
}


@pytest.mark.parametrize("source", EXECUTIONS)
def test_what_needs_cpython_names_its_cause(run, source):
    found = ask(run, "execution", source)
    assert found.startswith(EXECUTIONS[source]) and bool(found) == bool(EXECUTIONS[source]), found


@pytest.mark.parametrize("source", SHAPES)
def test_a_reducers_shape_does_not_depend_on_its_spelling(run, source):
    fields = struct.iter_unpack("<xQ", ask(run, "form", source, "BINARY")[:9 * 11].ljust(9 * 11))
    count, *operations = [number for number, in fields][2:]
    assert operations[:count] == SHAPES[source]
