"""Each construct that is lowered runs natively on everyday data, and exactly on any."""

import ast
import itertools

import pytest
from lowered import (ANYTHING, FLOATS, INTEGERS, NUMBERS, ODD_NUMBERS, ROWS, SEQUENCES, TEXTS,
                     ask, check_exact, check_native)

OF_TEXT = r"""
x.split()
x.split(",")
x.split("aa"), x.split(",", 1), x.split(None, 1), x.split(maxsplit=0), x.split(sep="é")
x.rsplit(",", 1), x.rsplit(None, 2), x.rsplit("aa"), x.rsplit()
x.split(",")[0], x.split(",")[-1], len(x.split(",")), len(x.split())
x.split(",")[32]
x.split()[1], x.split()[-2]
x.splitlines(), x.splitlines(True), x.partition(","), x.rpartition(" ")
x.strip(), x.lstrip(), x.rstrip(), x.strip("aé, "), x.lstrip(""), x.rstrip("😀c")
x.startswith("a"), x.startswith(("Error", "caf")), x.endswith("c"), x.endswith(("z", "é"))
x.startswith("word word word wor"), x.startswith("x,x,x,x,x,"), x.startswith("")
"a" in x, "" in x, "é," not in x, ",y" in x, "word " * 8 in x, x in "abc"
x.find("a"), x.rfind("a"), x.find(",", 2), x.rfind("", 1, -1), x.find("", 5), x.find("l", -4, 99)
x.index("a"), x.rindex("a"), x.index("a", 0, 9)
x.count("a"), x.count("aa"), x.count(""), x.count(",", 1, 5)
x.replace(",", ";;"), x.replace("a", "", 1), x.replace("é", "e"), x.replace("aa", "é")
x.removeprefix("a"), x.removesuffix("c")
x.lower(), x.upper(), x.casefold(), x.title(), x.capitalize()
x.isalpha(), x.isalnum(), x.isdigit(), x.isdecimal(), x.isnumeric(), x.isspace()
x.islower(), x.isupper(), x.istitle(), x.isascii(), x.isprintable()
x.ljust(6), x.rjust(6, "é"), x.center(7, "*"), x.center(6), x.zfill(5)
x.translate(str.maketrans("aé", "éa", string.punctuation))
len(x), x[:3], x[2:], x[-3:-1], x[::-1], x[1::2], x[5:2], x[:99], x.encode()
x[0], x[-1], ord(x[0]), chr(ord(x[-1]))
x + "é", x * 2, "-".join(x), list(x), sorted(x), "".join(reversed(x))
x == "abc", x != "é", x < "b", x >= "café", not x, x or "empty", x and 1
int(x)
float(x)
int(x, 16)
repr(x), str([x]), f"{x!r:>12}|{x:é^9.3}|{x:<4}", "%s|%-5s|%.2r%%" % (x, x, x)
"{} and {}".format(x, 1), "{1}{0}{k:>3}{{".format(x, 2.5, k=x)
json.dumps(x), json.dumps({x: [x]}, ensure_ascii=False, separators=(",", ":"))
len(set(x)), sorted(set(x) & set("abc")), len(set(x) | {1})
sorted(set(x[1:]) - {"a"}), len(set(x) - {"a"})
x in {"a", "abc"}, x in ["é", 1], x in tuple("abcdefghijk"), x not in ("",)
[w.upper() for w in x.split() if len(w) > 1], {w: len(w) for w in x.split(",")}
max(x.split(), key=len, default=None), min(x, default=""), sorted(x.split(), key=len, reverse=True)
any(c.isdigit() for c in x), all(map(str.isalpha, x.split())), sum(1 for c in x if c == "a")
list(zip(x.split(), x.split()[1:])), list(enumerate(x.split(","), 1))
list(filter(None, x.split(",")))
next((w for w in x.split() if "a" in w), None), list(itertools.pairwise(x[:4]))
list(itertools.combinations(x[:4], 2)), list(itertools.chain(x[:2], [1], (2,)))
re.findall(r"\w+", x), re.split(r"[,\s]+", x), re.sub(r"(a)(b)?", r"\2<\g<1>>\n", x)
(m := re.search(r"(?P<n>\d+)(\.)?", x)) and (m.groups(), m["n"], m.span(), m.groupdict(), m.end(2))
bool(re.match("[a-c]+", x, re.I)), re.fullmatch(r".*\bz", x) is None
[m.start() for m in re.finditer("é|a", x)]
"""

OF_NUMBER = """
x + 1, x - 2.5, x * x, -x, +x, abs(x), x / 4, x // 3, x % 3, x // -2, x % -2.5, divmod(x, 7)
10 / x, 10 // x, 10.5 % x
x ** 2, 2.0 ** min(x, 9), math.pow(x, 2)
int(x), float(x), bool(x), round(x), round(x, 1), round(x, 2), math.floor(x), math.ceil(x)
math.sqrt(x), math.log(x), math.log(x, 2), math.log10(x), math.log2(x)
math.sin(x), math.cos(x), math.atan2(x, 2), math.radians(x), math.degrees(x), math.exp(-abs(x))
math.isnan(x), math.isinf(x), math.isfinite(x), x < float("inf")
bisect.bisect([0, 1, 1, 2.5], x), bisect.bisect_left((0, 1, 1, 2.5), x)
x == 1, x != 1.0, 0 <= x < 2.5, x > 2**53, x is None, x is True, x in (1, 2.5), x in {0, 0.5}
min(x, 1), max(x, 1), max(1.0, x, True), min(x, 2, key=abs)
str(x), repr(x), f"{x}|{x:.2f}|{x:+09.1f}|{x:,.0f}|{x:>8}|{x:.1%}|{x:e}|{x:.3g}", json.dumps(x)
"%d|%5.1f|%-4d|%+03d|%s|%g" % (x, x, x, x, x, x), "%s" % x
isinstance(x, int), isinstance(x, (float, str)), type(x) is int, type(x) != bool
"""

OF_INTEGER = """
x & 6, x | 1, x ^ 5, ~x, x << 3, x >> 1, x ** 3, round(x, -1), (x > 0) & (x < 9)
f"{x:05d}|{x:x}|{x:,}|{x:b}|{x:^7}", "%x" % x
list(range(x % 9)), list(range(9, x % 9, -2)), len(range(x)), 3 in range(x), sum(range(x % 50))
[0] * (x % 4), (1, 2) * (x % 3), "abcdef"[x:], (1, 2, 3)[:x]
"""

OF_SEQUENCE = """
len(x), list(x), tuple(x), x[1:], x[::-1], x + x, [*x, 0], (0, *x), list(reversed(x))
x[0], x[-1], min(x), max(x), x.index(x[-1])
sum(x), sum(x, 0.5), sorted(x), sorted(x, reverse=True), sorted(x, key=lambda v: v % 2)
1 in x, x.count(5), x == [1], x < x[1:], str(x), json.dumps(x), len(set(x))
functools.reduce(operator.add, x, 0), list(map(operator.mul, x, x)), dict(zip(x, x))
functools.reduce(lambda a, b: b - a, x)
"""

OF_ROW = """
x["a"], x["b"]
x.get("a"), x.get("z", 0), "b" in x, len(x), bool(x), x == {"b": "x", "a": 1.0}
list(x), list(x.values()), sorted(x.keys()), [k for k, v in x.items() if v], "a" in x.keys()
("a", 1) in x.items(), ("a", "b") in x.items(), ("zz", None) in x.items()
{**x, "a": 0}, dict(x, z=1), x | {"q": 1}, x.copy(), str(x), json.dumps(x)
"""

CALLABLES = [
    ("int", ["1", 2.5]), ("len", TEXTS), ("max", SEQUENCES), ("str.split", TEXTS), ("str", NUMBERS),
    ("str.lower", TEXTS), ("list", SEQUENCES), ("sorted", SEQUENCES), ("','.join", TEXTS),
    ("operator.itemgetter(1, 0)", SEQUENCES), ("operator.itemgetter('a')", ROWS),
    ("operator.methodcaller('split', ',', maxsplit=1)", TEXTS), ("operator.neg", NUMBERS),
    ("functools.partial(round, ndigits=1)", FLOATS), ("functools.partial(max, 3)", NUMBERS),
    ("re.compile('[a-z]+').findall", TEXTS), ("{'a': 1}.get", TEXTS), ("'<{}>'.format", NUMBERS),
    ("{'a', 'é'}.__contains__", TEXTS), ("dict.copy", ROWS), ("json.loads", ['{"a": [1]}']),
]

DEFINITIONS = [
    """
SEPARATOR = ","
def fields(line, at=0, *, clean=str.strip):
    return clean(line.split(SEPARATOR)[at])
def f(x):
    "A docstring."
    first, last = fields(x), fields(x, at=-1, clean=lambda s: s.upper())
    if not first:
        return None
    elif first == last:
        return 0
    first, last = last, first
    return first, last
""", """
def f(x):
    head, *middle, tail = x.split(",")
    (a, b), c = (head, tail), middle
    return a, b, c
""", """
def f(x):
    counts = {}
    for word in x.split():
        counts[word] = counts.get(word, 0) + 1
    by_size = {}
    for c in x:
        by_size.setdefault(ord(c) % 11, []).append(c)
    return sorted(counts.items(), key=lambda kv: (-kv[1], kv[0])), by_size
""", """
def f(x):
    parts = x.split(",")
    alias = parts
    both = [parts, alias]
    for i, part in enumerate(parts):
        alias[i] = part.strip()
    parts += ["end"]
    parts.insert(1, parts.pop())
    parts.sort(key=len)
    parts.reverse()
    del parts[0]
    return both
""", """
def f(x):
    i = total = 0
    while i < len(x):
        i += 1
        if x[i - 1] == " ":
            continue
        if total > 500:
            break
        total += ord(x[i - 1])
    else:
        total *= -1
    return total
""", """
def f(x):
    seen, out = set(), []
    for c in reversed(x):
        if c not in seen:
            seen.add(c)
            out.append(c)
    return "".join(out)
""", """
def f(x):
    try:
        size = len(x)
    except TypeError:
        string.capwords("what only Python can do")
        return -1
    else:
        size += 1
    assert size > 1
    if size == 4:
        raise ValueError(x)
    return size
""", """
def f(x):
    if "a" in x:
        found = 1
    return found
""", """
RULES = [("number", re.compile(r"\\d")), ("word", re.compile("[a-z]"))]
def f(x):
    import math
    for name, pattern in RULES:
        if pattern.search(x):
            return name, math.pi
""", """
def numbers(text):
    for word in text.split():
        if word.isdigit():
            yield int(word)
    yield from (0, 1)
def f(x):
    doubled = (2 * n for n in numbers(x))
    return sum(doubled)
""", """
TABLE = {str(n): [n] for n in range(100)} | {"abc": {str(n): n for n in range(20)}}
COUNTS = collections.Counter("abca")
def f(x):
    return TABLE.get(x), x in TABLE, COUNTS.get(x, 0)
""", """
class Cutter:
    LIMIT = 2
    def __init__(self, separator):
        self.separator = separator
    def cut(self, text):
        return text.split(self.separator)[:self.LIMIT]
    def __call__(self, text):
        return self.cut(text)
f = Cutter(",")
""", """
def max(a, b):
    return "mine"
def adder(n):
    return lambda text: len(text) + n
plus = adder(3)
def f(x):
    def twice(*parts):
        return parts + parts
    return max(1, 2), plus(x), adder(len(x))(x), twice(x, 1), max(*x.partition(",")[:2])
""", """
from pyspark.sql import Row
Entry = collections.namedtuple("Entry", "head count tail", defaults=[None])
def f(x):
    entry, row = Entry(*x.partition(",")), Row(text=x, size=len(x))
    head, _, tail = Entry._make(entry)
    return (entry.count, entry[-1], head, tail, len(entry), entry[:2], entry == (x, "", ""),
            Entry(count=1, head=x).tail, row.text, row["size"], row[0], int.__add__(row.size, 1))
""", """
g, f, h = (lambda x: x[:1]), (lambda x: (x[:2]
                                         + "é")), lambda x: x[:3]
""", """
from re import compile as pattern
WORD = pattern("a")
from string import digits
f = [lambda x: 1, lambda x: digits.count(x), lambda x: None][1]
""",
]

GENERATORS = [
    "lambda x: x.split()", "lambda x: x", "lambda x: ((w, 1) for w in x.split())",
    "lambda x: map(len, x.split(','))", "lambda x: range(len(x) % 4)",
    "lambda x: {w: 1 for w in x.split()}.items()", "lambda x: [x] if 'a' in x else []",
    """
def f(x):
    if not x:
        return
    yield "first"
    for number, word in enumerate(x.split()):
        if number == 3:
            break
        yield number, word
    yield from x[:2]
""",
]

FAMILIES = [(OF_TEXT, TEXTS), (OF_NUMBER, NUMBERS), (OF_INTEGER, INTEGERS),
            (OF_SEQUENCE, SEQUENCES), (OF_ROW, ROWS)]
EXPRESSIONS = [(f"lambda x: ({line})", records)
               for lines, records in FAMILIES for line in lines.strip().splitlines()]
CASES = [*EXPRESSIONS, *CALLABLES, *((source, TEXTS) for source in DEFINITIONS)]


def parts_of(line):
    """Each item alone, so that one that bails out does not hide the others."""
    node = ast.parse(line, mode="eval").body
    return [ast.unparse(item) for item in (node.elts if isinstance(node, ast.Tuple) else [node])]


@pytest.mark.parametrize("source, records", CASES, ids=[source[:60] for source, _ in CASES])
def test_everyday_records_stay_native(each_scanner, source, records):
    check_native(each_scanner, source, records)


@pytest.mark.parametrize("source", GENERATORS)
def test_flat_map_takes_any_iterable_natively(run, source):
    check_native(run, source, TEXTS, flat=True)
    check_exact(run, [source], ANYTHING, flat=True)


# Where it shows just when an item is taken, a variable is read or an exception comes out.
ORDERS = [
    "lambda x: dict(z=1, **x)", "lambda x: sorted(x, key=lambda w: w)",
    "lambda x: list(next(iter(w)) for w in x)", "lambda x: list(map(lambda w: next(iter(w)), x))",
    "lambda x: list(filter(lambda w: next(iter(w)), x))", "lambda x: set().issubset(w for w in x)",
    "lambda x: max(x, key=x.get)", "lambda x: sorted(x, key=x.count)",
    "def g(x):\n yield next(iter(x))\nf = lambda x: list(g(x))",
    "class A:\n def __init__(self, x): self.__x = x\n def get(self): return self.__x\n"
    "class B(A):\n def __init__(self, x): super(B, self).__init__(x)\n def __len__(self): return 0"
    "\nf = lambda x: (B(x).get(), A(x)._A__x, not A(x), not B(x))",
    *(f"def f(x):\n {body}" for body in [
        "out = []\n out.extend(w for w in x if w not in out)\n return out",
        "out = {}\n out.update((str(w), len(out)) for w in x)\n return out",
        "out = []\n try: out += map(int, x)\n except ValueError: return out",
        "{}.update(w * 2 if w != 'x' else w for w in x)",
        "total = 0\n total += x",
        "items = iter(x)\n try: a, b = items\n except ValueError: return list(items)",
        "items = (int(w) for w in x)\n try: list(items)\n except ValueError: return list(items)",
        "x = list(x)\n items = iter(x)\n list(items)\n x.append(1)\n return list(items)",
        "rows = csv.reader(x)\n return list(rows), rows.line_num",
        "out = []\n try:\n  for k, _ in itertools.groupby(x, int): out.append(k)\n"
        " except ValueError: return out",
        "e = 1\n for w in x:\n  r = e\n  try: int(w)\n  except ValueError as e: pass\n return r",
        "for w in x:\n  try: int(w)\n  except ValueError as e: break\n return e",
        "n = 0\n def add():\n  nonlocal n\n  n += 1\n  return n\n return [n + add() for _ in x]",
    ]),
]


def test_iterators_and_variables_keep_pythons_order(run):
    records = ["", "12", "1x234", "abab", [[1], [], [2]], {"a": 1}]
    for source, report in zip(ORDERS, ask(run, "compare", ORDERS, records)):
        assert report[0] == [], (source, report)


def test_records_of_any_type_get_pythons_answer(run):
    sources = [f"lambda x: {part}" for lines, _ in FAMILIES
               for line in lines.strip().splitlines() for part in parts_of(line)]
    # Mixed, so that the machine never gives up after a long run of bail-outs.
    mixed = [record for start in range(7) for record in ANYTHING[start::7]]
    sources += [*(source for source, _ in CALLABLES), *DEFINITIONS]
    native, bailed = check_exact(run, sources, mixed)
    assert native > 5 * bailed


@pytest.mark.parametrize("operator", "+ - * / // % & | ^ >> == < <= in".split())
def test_operators_are_exact_at_the_edges_of_the_numbers(run, operator):
    numbers = [*NUMBERS, *ODD_NUMBERS]
    right = "{x[1]: 0, 9: 0}" if operator == "in" else "x[1]"
    native, _ = check_exact(run, [f"lambda x: x[0] {operator} {right}"],
                            [(a, b) for a in numbers for b in numbers])
    assert native > 100


def test_powers_and_shifts_call_out_when_they_overflow(run):
    exponents = [-2, 0, 1, 2, 0.5, 3.0, 39, 62, 63, 64]
    pairs = list(itertools.product([*NUMBERS, *ODD_NUMBERS], exponents))
    native, bailed = check_exact(run, ["lambda x: x[0] ** x[1]", "lambda x: x[0] << x[1]"], pairs)
    assert native > bailed > 0


def test_containers_compare_as_in_python(run):
    values = ANYTHING[::5] + ANYTHING[-32:]
    sources = [f"lambda x: x[0] {operator} x[1]" for operator in ("==", "<", "in", "+")]
    native, _ = check_exact(run, sources, list(itertools.product(values, values)))
    assert native > len(values) ** 2 / 2


def test_a_named_tuple_is_never_taken_for_a_plain_one(run):
    uses = ["p", "[p]", "str(p)", "'%s' % p", "type(p) is tuple", "isinstance(p, list)", "p['a']",
            "p.count(1)", "'a' in Row(a=1)", "p.append(1)", "{p: 1}"]
    start = "from pyspark.sql import Row\nP = collections.namedtuple('P', 'a count')\n"
    sources = [f"{start}def f(x):\n p = P(x, 1)\n return {use}" for use in uses]
    assert check_exact(run, sources, [1, "a"])[0] > 0
