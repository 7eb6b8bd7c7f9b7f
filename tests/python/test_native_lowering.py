"""What is refused and why, and which reducers are seen for what they are."""

import struct

import pytest
from lowered import ask

REFUSALS = {
    "lambda x: print(x)": "it calls print",
    "lambda x: x.imag": "the attribute imag",
    "lambda x: x.format_map()": "the method format_map()",
    "lambda x: collections.Counter(x)": "it calls Counter",
    "lambda x: undefined": "undefined is not defined",
    "lambda x: x(1)": "depends on the record",
    "lambda x: list(set(x))": "only Python knows its order",
    "lambda x: x + 2 ** 3 + 99999999999999999999": "an object of type int",
    "lambda x: x.strip(chars=' ')": "other arguments",
    "lambda x, y: x": "the wrong arguments",
    "lambda x: re.search(x, 'a')": "a pattern is not a constant",
    r"lambda x: re.search(r'(a)\1', x)": "refers back to a group",
    "lambda x: re.search('(a*)*', x)": "may be empty",
    "eval('lambda x: x')": "cannot be read",
    "f = lambda x: x + 1\nf.__code__ = f.__code__.replace(co_consts=(None, 2))": "does not match",
    "def f(x):\n return x and f(x[1:])": "recursive",
    "def f(x):\n with x: pass": "`with x:`",
    "n = 0\ndef f(x):\n global n\n n += 1": "assign to n",
    "seen = set()\ndef f(x):\n seen.add(x)": "changes a set outside itself",
    "T = {'a': []}\ndef f(x):\n T['a'].append(x)\n return len(T['a'])": "may change a dict",
    "T = []\ndef f(x):\n try: return int(x) + len(T)\n except ValueError: T.append(x)":
        "may change a list",
    "def f(x):\n k = 1\n g = (v + k for v in x)\n k = 2\n return list(g)": "k changes while",
    "def f(x):\n a = list(x)\n g = map(str, a)\n a.append(1)\n return list(g)": "iterator is kept",
    "import sys\nf = lambda x: sys.argv[0]": "sys.argv may differ in a worker",
}

ADD, MAX, MIN, MAX_LAST, MIN_LAST, FIRST, LAST = range(7)
SHAPES = {
    "operator.add": [ADD],
    "lambda x, y: x + y": [ADD],
    "max": [MAX],
    "lambda a, b: min(a, b)": [MIN],
    "lambda a, b: max(b, a)": [MAX_LAST],
    "lambda a, b: a if a < b else b": [MIN_LAST],
    "lambda a, b: a": [FIRST],
    "def f(a, b):\n if b > a:\n  return b\n return a": [MAX],
    "lambda a, b: (a[0] + b[0], max(a[1], b[1]), b[2])": [ADD, MAX, LAST],
    "def f(a, b):\n (s, n), (t, m) = a, b\n return s + t, n if n < m else m": [ADD, MIN_LAST],
    # These differ from each of the above for text, for NaN, or in what they raise.
    "lambda a, b: b + a": [],
    "lambda a, b: a if a >= b else b": [],
    "lambda a, b: a if a[0] > b[0] else b": [],
    "lambda a, b: (a[1] + b[1], a[0] + b[0])": [],
    "def f(a, b):\n unused = a[5]\n return a + b": [],
}


@pytest.mark.parametrize("source", REFUSALS)
def test_a_refusal_names_its_cause(run, source):
    assert REFUSALS[source] in ask(run, "refusal", source)


def test_a_reducer_that_changes_its_state_in_place_is_refused(run):
    source = "def f(a, b):\n a.append(b)\n return a"
    assert ask(run, "refusal", source, 2) == "it changes its argument in place"


@pytest.mark.parametrize("source", SHAPES)
def test_a_reducers_shape_does_not_depend_on_its_spelling(run, source):
    fields = struct.iter_unpack("<xQ", ask(run, "form", source, 2)[:9 * 12].ljust(9 * 12))
    count, *operations = [number for number, in fields][3:]
    assert operations[:count] == SHAPES[source]


def test_a_modules_global_is_read_only_if_a_worker_would_see_the_same(run):
    module = run.save("KEPT = {'a'}\nSET = 1\nCOUNT = 0\n"
                      "def bump():\n    global COUNT\n    COUNT += 1\n", ".py").removesuffix(".py")
    start = f"import sys\nsys.path.append('.')\nimport {module} as m\nm.SET = 2\nf = lambda x: "
    assert ask(run, "refusal", start + "x in m.KEPT") is None
    assert "may differ in a worker" in ask(run, "refusal", start + "m.SET")
    assert "may differ in a worker" in ask(run, "refusal", start + "m.COUNT")
