"""The library of text filters and crawlers runs natively on everyday data, and exactly on any."""

import datetime as dt
import ipaddress
import math
import os
import random
import re
import unicodedata

from lowered import ANYTHING, ROWS, SEQUENCES, TEXTS, check_exact, check_native, for_each_expression

IMPORTS = """
import heapq, html, unicodedata
from collections import deque
from datetime import datetime, timedelta, timezone
from ipaddress import *
from itertools import tee
from urllib.parse import urljoin
from zoneinfo import ZoneInfo
BERLIN = ZoneInfo("Europe/Berlin")
def after(value, *changes):
    return list(value), changes
"""
dice = random.Random(int(os.environ.get("RDDFS_SEED", 0)))


def made_of(pieces, count=300, longest=8):
    return ["".join(dice.choices(pieces, k=dice.randrange(longest + 1))) for _ in range(count)]


# Each that is made of others, beside those others.
COMPOSED = [chr(code) for code in range(0x80, 0x30000) if unicodedata.decomposition(chr(code))]
MARKED = [unicodedata.normalize("NFD", each) + each for each in dice.sample(COMPOSED, 600)]
MARKED += made_of([*"ae <=\u0301\u0323\u0338\u0345\u1100\u1161\u11a8가ㄱㅏ\u0b47\u0b3e\u0f73ｶﾞﬁÅ😀",
                   "\U00011099", "\U000110ba", "\u0301" * 9], 600)
BASES = ["https://h.example/a/b/c.html?q=1#top", "http://H", "https://h/", "http://u@h:80/a//b/../"]
LINKS = ["", "x", "../x", "../../../x", "./", ".", "..", "/x/../y", "/a//b", "x//y/", "?z", "#f",
         "//o/p/../q", "https://o", "HTTP://o/./p?a#b", "mailto:me@h", "é?é", "/..", "/../", "..."]
ODD_LINKS = made_of([*"///..?#;:a é", "..", "//", "http:", "https:", "http://h"], 1500)
SIXES = ["::", "::1", "::2", "2001:DB8::1", "2001:db8:0:0:1:0:0:1", "fe80::1", "ff02::2", "1::",
         "1:2:3:4:5:6:7::", "1:0:2:3:4:5:6:7", "64:ff9b::1.2.3.4", "10.0.0.1", "8.8.8.8",
         *(str(ipaddress.ip_address((dice.getrandbits(32) << 96 | 1 << 112) >> dice.randrange(3)))
           for _ in range(200))]
ODD_SIXES = ["::ffff:10.0.0.1", "::1.2.3.4", "fe80::1%eth0", "::1\0", 2**64, ("::", 129)] + made_of(
    [*"::::0fF.g/ ", "::", "1:2:3:", "00000", "1.2.3.4", "01.2.3.4", "/64", "/064"], 1200)
STEADY = [dt.datetime(year, month, 15, dice.randrange(24), 30, tzinfo=dt.UTC)
          for year in (1890, 1975, 2024, 2100) for month in (1, 7)]
CHANGING = [dt.datetime(2024, *day, tzinfo=dt.UTC) + dt.timedelta(minutes=150 * step)
            for day in ((3, 29), (10, 25)) for step in range(40)]
CHANGING += [each.replace(tzinfo=None, fold=each.hour % 2) for each in CHANGING]
NUMBERS = [[dice.choice([dice.randrange(9), 1.0]) for _ in range(size)] for size in (0, 2, 3, 50)]
ODD_NUMBERS = [dice.choices([1, 2, 3, 4, math.nan, "a"], [5, 5, 5, 5, 3, 0.2], k=9)
               for _ in range(80)]

# For each sort of record: everyday ones, awkward ones, and expressions over them.
AREAS = [(TEXTS + MARKED, [], """
[unicodedata.normalize(form, x) for form in "NFC NFD NFKC NFKD".split()]
unicodedata.is_normalized("NFC", x), [unicodedata.east_asian_width(c) for c in x]
[(unicodedata.category(c), unicodedata.combining(c), unicodedata.name(c, "")) for c in x]
[(unicodedata.digit(c, None), unicodedata.numeric(c, 0), unicodedata.bidirectional(c)) for c in x]
"""), (["a", "é"], ["", "ab", "\0"], """
unicodedata.name(x)
"""), ([(base, link) for base in BASES for link in LINKS],
       [(dice.choice(BASES * 99 + ODD_LINKS[:99]), link) for link in ODD_LINKS], """
urljoin(x[0], x[1])
"""), (SIXES, ODD_SIXES, """
(a := ip_address(x)), str(a), a.version, a.compressed, a in ip_network("2000::/3"), {a: 1}
(a := ip_address(x)).is_private, a.is_global, a.is_loopback, a.is_multicast, a.is_reserved
(a := ip_address(x)).is_link_local, a.is_unspecified, a in ip_network("10.0.0.0/8")
ip_network(x), (n := ip_network((x, 27), False)).network_address, n.prefixlen, f"{n}"
"""), (SIXES[:9], ODD_SIXES, """
sorted([IPv6Address(x), IPv6Address("8000::")]), IPv6Network(f"{x}/64", strict=False)
"""), (STEADY, CHANGING + [dt.datetime.min, dt.datetime.max, dt.date.max], """
(t := x.astimezone(BERLIN)), t.hour, t.date(), t.isoformat(), t.strftime("%F %R%z"), t.utcoffset()
x.replace(tzinfo=BERLIN).timestamp(), x.replace(tzinfo=BERLIN).astimezone(timezone.utc)
datetime.fromtimestamp(x.timestamp(), ZoneInfo("Asia/Kolkata")).astimezone(BERLIN).weekday()
(t := datetime(x.year, x.month, x.day, 2, tzinfo=BERLIN)).replace(day=27), t.replace(tzinfo=None)
"""), (TEXTS, [], """
list(dict.fromkeys(x.split())), dict.fromkeys((c for c in x), 0), dict.fromkeys(set(x), x)
list(zip(*[x.split()[i:] for i in range(3)])), list(zip(*enumerate(x))), list(zip(*[]))
re.escape(x), hash(x), hash((x, 1.5, len(x))), collections.Counter(x).total()
set(x) <= set("abc"), set(x) > {"a"}, {"a"} < set(x) | {"a"}, max(set(x), set(x[:3]))
after(w := [*x, "a"], w.remove("a"))
list(deque(x, 3)), list(deque((c for c in x), maxlen=2)), len(deque(x)), "a" in deque(x, 0)
after(d := deque(x, 5), d.append(1), d.appendleft(2), d.extend(x), d.pop(), d[0], d.maxlen)
after(d := deque(), [d.appendleft(c) for c in x * 3], [d.popleft() for c in x], d.count("a"))
"""), (made_of([*"aabé  ."]), TEXTS, r"""
re.sub(r"(\w)\1{2,}", r"\1", x), re.findall(r"\b(\w+)( +\1\b|\.)", x)
re.findall(r"((a*)b?)(?:\2|\1 )(?!\2é)", x), re.split(r"(?P<c>.)(?=(?P=c))", x)
"""), (made_of([*"&&&;#x <é1a\n", "amp", "eacute", "not", "8217", "#x41", "notin", "z" * 33]),
       ["&#xD800;", "&#128", "&#" + "9" * 5000], """
html.unescape(x)
"""), ([0, 1, -7, 2**32 + 5, 2**63 - 1, -2**63, True], [1.5, 2**64], """
(+x * 2305843009213693000 + 12345) % ((1 << 61) - 1), (x * x) % 2305843009213693951
"""), (ROWS, [{1: 2}], """
dict(x, **{"a": 0}), dict([(1, 2)], **x), dict(**x)
"""), (NUMBERS, ODD_NUMBERS, """
heapq.nlargest(3, (n for n in x)), heapq.nsmallest(3, iter(x))
heapq.nlargest(4, enumerate(x), key=lambda p: p[1]), heapq.nsmallest(2, map(abs, x), lambda n: -n)
""")]


@for_each_expression(AREAS)
def test_a_call_is_native_on_everyday_data_and_exact_on_any(run, expression, everyday, awkward):
    source = f"{IMPORTS}def f(x):\n return {expression}"
    check_native(run, source, everyday)
    # None and a NaN may be hashed by their addresses.
    steady = [each for each in ANYTHING if not re.search("None|nan", repr(each))]
    check_exact(run, [source], [*awkward, *steady])


def test_what_is_left_to_python_sees_the_same_objects(run):
    check_exact(run, [f"{IMPORTS}def f(x):\n x = list(x)\n {body}" for body in [
        "d = deque(x, 4)\n d.append(d)\n d.rotate(1)\n return repr(d), d == deque(x)",
        *(f"d = deque(x)\n try:\n  for n in d:\n   if n == 1: d.{change}\n"
          " except RuntimeError: return 0\n return d" for change in ("append(n)", "rotate()")),
        "d = deque(x)\n return [(n, repr(d)) for n in d], d.popleft()",
        "return [(c, x.append(0) if len(x) < 9 else repr(x.sort)[:0]) for c in zip(*[x, x[1:]])]",
        "a, b = tee(x)\n next(a)\n x[0] = 7\n x.append(8)\n return list(a), list(b)",
        "a, b, c = tee(x, 3)\n next(a)\n return [*b], str.join('', map(str, c)), list(a)",
        "a, b = tee(set(x))\n return list(zip(a, b))",
        "return [((a * 3 + b) % c, (a * b) % -c) for a, b, c in zip(x, x[1:], x[2:])]",
        "d = dict.fromkeys('ab', x)\n d['a'].append(1)\n return d",
    ]], SEQUENCES)
    check_exact(run, [f"{IMPORTS}f = lambda x: {expression}" for expression in [
        "(t := x.astimezone(BERLIN)) + timedelta(90) - t", "x.astimezone(BERLIN) == x",
        "f'{(t := x.astimezone(BERLIN))} {t:%Z} {t.tzinfo} {isinstance(t, datetime)}'",
        "x.astimezone(BERLIN).strftime('%Z')", "x.astimezone(BERLIN).timetuple()"]], STEADY)


def test_tee_of_a_list_is_native(run):
    check_native(run, f"{IMPORTS}def f(x):\n a, b = tee(x)\n next(b, None)\n"
                      " return list(zip(a, b))", SEQUENCES)


def test_a_pattern_that_is_built_at_run_time_is_translated_once_it_is_hot(run):
    records = [(word, text) for word in ("a", "é", "+", "") for text in TEXTS] * 12
    for call in [r"(m := re.search(rf'\b{re.escape(x[0])}', x[1], re.I)) and m.span()",
                 "re.compile(x[0] + '.').findall(x[1])", "re.sub(f'[{x[0]},]', '-', x[1])",
                 "re.sub(x[0], r'<\\g<0>>', x[1])[:0], re.split(x[0] + '(a)', x[1])",
                 "(m := TABLE[len(x[1])].match(x[1])) and m.group()"]:
        source = f"TABLE = [re.compile('.' * (n % 2)) for n in range(300)]\nf = lambda x: ({call})"
        native, _ = check_exact(run, [source], records)
        assert native or "g<0>" in call, call


def test_values_of_the_library_are_keys_and_results_like_any_other(run):
    source = (f"{IMPORTS}f = lambda x: ((ip_address(x[0]), frozenset(x[0]), "
              "x[1].astimezone(BERLIN)), {x[0], 1})")
    records = list(zip(SIXES[:13] * 2, STEADY[:1] * 26))
    names = {}
    exec(source, names)
    found = run("sc.parallelize(records, 2).map(__import__('differential').define(source))"
                ".reduceByKey(lambda a, b: a | b).collectAsMap()", records=records, source=source)
    assert found == dict(map(names["f"], records))
