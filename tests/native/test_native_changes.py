"""What the library does to a value that is changed, or looked at, while it works on it."""

import os
import random
import time

import pytest
from lowered import ask, check_exact, check_native
from submitted import Program

dice = random.Random(int(os.environ.get("RDDFS_SEED", 0)))

LISTS = [[], [1], [3, 1, 1, 2, 3, 3], [2, "a", 1, 0], [3, 2, 0, 1], list("mississippi"), (2, 1)]


@pytest.mark.parametrize("call", [
    "xs.sort(key=xs.count)", "xs.sort(key=xs.index)",
    "xs.sort(key=lambda v: len(xs), reverse=True)",
    "xs.sort(key=lambda v: xs.append(v) or str(v))", "xs.sort(key=lambda v: 1 / v)", "xs.sort()",
    "xs.sort(key=lambda v: v)", "xs.sort(key=lambda v: xs.append(v) or 1 / v)",
    "xs.sort(key=lambda v: next(iter(xs)))", "xs.sort(key=str, reverse=None)",
])
def test_a_list_is_empty_while_it_is_sorted(run, call):
    source = (f"def f(x):\n xs = x[:]\n try:\n  {call}\n"
              " except Exception as error:\n  return xs, repr(error)\n return xs")
    check_exact(run, [source], LISTS)


def test_sorting_in_place_is_native(run):
    check_native(run, "def f(x):\n xs = x[:]\n xs.sort(key=lambda v: xs.count(v))\n"
                      " ys = x[:]\n ys.sort()\n return xs, ys", [LISTS[2], LISTS[5]])


@pytest.mark.parametrize("start", ["", "d.pop('k0', 0); d.pop('k2', 0); d[''] = 1", "repr(d.keys)"])
@pytest.mark.parametrize("change", [
    "d[k.upper()] = d.pop(k)", "d[k + '_'] = d[k]; del d[k]", "d[k] = d.pop(k)", "del d[k]",
    "d['new'] = 0", "d[k] = 0", "d[len(seen)] = d.pop(k); repr(d.keys)",
    "d['new'] = 0; repr(d.keys); del d[k]",
])
def test_a_key_is_renamed_while_its_dict_is_iterated(run, start, change):
    source = (f"def f(n):\n d, seen = {{f'k{{i}}': i for i in range(n)}}, []\n {start}\n try:\n"
              "  for k in d:\n   seen.append(k)\n"
              f"   if n % 3 == 0 or len(seen) == 2: {change}\n"
              " except (RuntimeError, AttributeError) as error:\n  seen.append(repr(error))\n"
              " return seen, d")
    check_exact(run, [source], [*range(25), 42, 300])


def test_a_loop_that_has_ended_does_not_disturb_a_later_one(run):
    check_exact(run, ["def f(n):\n d = dict.fromkeys(range(n + 2))\n d.pop(0), d.pop(1)\n"
                      " for k in d: break\n d.__len__()\n"
                      " return [collections.OrderedDict(a=k).popitem() for k in d]"], range(12))


def test_an_hour_that_comes_twice_follows_the_time_before_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    stamps = [f"2024-{each}" for each in [
        "10-27 01:59", "10-27 02:00", "10-27 03:00", "10-27 02:30",
        "07-01 12:00", "10-27 02:59", "03-31 02:30", "01-01 00:00"]]
    stamps = stamps[:2] + dice.choices(stamps, k=200)
    source = "import time\nf = lambda x: time.mktime(time.strptime(x, '%Y-%m-%d %H:%M'))"
    with Program(tmp_path) as run:
        check_native(run, source, stamps)
        first, second = run("sc.parallelize(stamps, 1).map(__import__('differential')"
                            ".define(source)).take(2)", stamps=stamps, source=source)
    assert second - first == 60


def test_a_stray_percent_sign_in_a_format(run):
    layouts = ["%Y% %m", "%Y%=%m", "%Y %m%", "%Y%\t%m", "%Y%-%m", "%Y%%%m", "%Y %%m"]
    check_exact(run, [f"import {module}\nf = lambda x: {function}(x, {layout!r})"
                      for layout in layouts for module, function in
                      [("time", "time.strptime"), ("datetime", "datetime.datetime.strptime")]],
                ["2024 05", "2024% 05", "2024%05", "202405", "2024=05", "2024 %m", "2024m"])


LONG_TEXTS = ["".join(dice.choices("a é€😀", weights, k=size)) for size in (3, 63, 64, 200, 1500)
              for weights in ([1, 1, 0, 0, 0], [99, 9, 1, 0, 0], [1] * 5, [0, 0, 0, 0, 1])]


@pytest.mark.parametrize("expression", [
    "[(x[i], x[~i], x[i:i + 3], x[i:i + 70], x[-i:][:2], len(x[:i])) for i in range(len(x))]",
    "[(x[i::97], x[i:0:-131], x.find(' ', i), x.rfind('a', 5, i)) for i in range(0, len(x), 7)]",
    "[(x.startswith('a', i), x.endswith('', -i, 70), x.encode().find(b' ', i)) "
    "for i in range(0, len(x) + 9, 3)]",
    "sorted(((0, c) for c in sorted(x)[::-1]), key=lambda p: p[:2]), "
    "sorted([(0, -i) for i in range(len(x))])",
    "[(len(s), s[-1]) for s in itertools.accumulate(x)], list(reversed(x))",
    "[(m.span(), m.lastindex, m.lastgroup) for m in re.finditer('(?P<a>a( )?)|(é)|€*', x)]",
    "[m and m.span() for i in range(-1, len(x) + 2, 5) for m in "
    "(P.match(x, i), P.search(x, pos=i), P.fullmatch(x, i), next(P.finditer(x, i), None))]",
    "[(list(reversed(r)), len(x) in r, 5 in r) for r in (range(len(x)), range(len(x), -4, -5))]",
])
def test_positions_in_long_texts(run, expression):
    check_native(run, f"P = re.compile(r'^é|(?<=a) |a+')\nf = lambda x: ({expression})", LONG_TEXTS)


def test_a_match_that_python_is_given_is_the_same_match(run):
    check_exact(run, [
        "lambda x: [(m.regs, m.pos, m.lastindex) for m in re.finditer('(a)|( )()|', x)]",
        "P = re.compile('a')\nf = lambda x: (m := P.search(x, 2)) and (m.regs, m.pos)",
        "def f(x):\n i, r = re.finditer('a', x), reversed(x)\n next(i, 0), next(r)\n"
        " return [m.span() for m in collections.deque(i, 2)], str.join('', [*r])"], LONG_TEXTS)


@pytest.mark.parametrize("merge", ["a + b", "b + a", "a[-99:] + b", "max(a, b, key=len) + b[:1]"])
def test_a_reducer_may_make_long_lists(run, merge):
    pairs = [(i % 3, [(i, "é")] if i % 500 else [time.struct_time([i] * 9)]) for i in range(1200)]
    assert ask(run, "execution", f"lambda a, b: {merge}", "BINARY") == ""
    function = eval(f"lambda a, b: {merge}")
    expected = {}
    for key, value in pairs:
        expected[key] = function(expected[key], value) if key in expected else value
    assert run("sc.parallelize(pairs, 1).reduceByKey(__import__('differential').define(source))"
               ".collectAsMap()", pairs=pairs, source=f"lambda a, b: {merge}") == expected
