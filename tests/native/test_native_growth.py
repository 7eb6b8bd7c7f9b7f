"""No idiom's work grows faster natively than in CPython. Valgrind counts the instructions."""

import os
import re
import subprocess
import sys

import pytest
from lowered import ask
from submitted import Program

pytestmark = pytest.mark.skipif("RDDFS_SANITIZER" in os.environ, reason="it is too slow or large")

SMALL, LARGE = 400, 3200

# Counting starts in each process that the zygote forks, and the driver stops it again.
SWITCH = """
#include <pthread.h>
#include <valgrind/callgrind.h>
static void start(void) { CALLGRIND_START_INSTRUMENTATION; }
void stop(void) { CALLGRIND_STOP_INSTRUMENTATION; }
__attribute__((constructor)) static void install(void) { pthread_atfork(0, 0, start); }
"""


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Gives the machine's instructions for a job on one record."""
    root = tmp_path_factory.mktemp("growth")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", root / "switch.so"], input=SWITCH,
                   text=True, check=True)
    (root / "python").write_text(
        f"#!/bin/sh\nLD_PRELOAD={root}/switch.so exec valgrind -q --tool=callgrind --vgdb=no "
        "--instr-atstart=no "
        "--toggle-collect=machine_run --dump-before=activation_release "
        f'--callgrind-out-file={root}/counts.%p {sys.executable} "$@"\n')
    (root / "python").chmod(0o755)

    def measure(source, record, then=""):
        for old in root.glob("counts.*"):
            old.unlink()
        run(f"sc.parallelize([record], 1).flatMap(define(source)){then}.count()"
            .replace("define", "__import__('differential').define"), source=source, record=record)
        return sum(int(re.search(r"summary: (\d+)", path.read_text())[1])
                   for path in root.glob("counts.*.*"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", str(root / "python"))
        run = Program(root)
    with run:
        run(f"__import__('ctypes').CDLL('{root}/switch.so').stop()")
        ask(run, "execution", "abs")
        yield measure


def check_linear(work, source, make=int, then=""):
    small, large = (work(source, make(size), then) for size in (SMALL, LARGE))
    assert 0 < large < 1.5 * small * LARGE / SMALL


# Each takes about n steps in CPython, where t is a text of n words that is not ASCII.
@pytest.mark.parametrize("body", [
    "return {t[i:i + 5] for i in range(len(t) - 4)}",
    "return [(t[i], t[-i], t[-i - 3:-i], t[i:i + 6:2], len(t), t.isascii()) for i in range(n)]",
    "return [(t.find('a', i), t.rfind('é', 0, i + 9), t.count('a', i, i + 9)) for i in range(n)]",
    "return [(m.span(), m.lastgroup) for m in re.finditer(r'(?P<word>\\w+)', t)]",
    "return [m.regs for m in re.finditer('a', t)]",
    "p = re.compile(r'\\w')\n return [p.match(t, i) and next(p.finditer(t))[0] for i in range(n)]",
    "s = ''\n for w in t.split():\n  s += w\n  n += len(s) + len(s[-1])\n return [n]",
    "words = t.split()\n return [len(words) for _ in range(n) if words]",
    "d = {t: 0, **{i: 0 for i in range(9)}}\n return [d[t] for _ in range(n)]",
    "return [(next(reversed(t)), next(reversed(range(n))), i in range(0, n, 2)) for i in range(n)]",
    "d = dict(enumerate(t))\n return ['a' in d.values() for _ in range(n)]",
    "d = dict(enumerate(t))\n return [(i, 'a') in d.items() for i in range(n)]",
    "s = set()\n for i in range(n):\n  s |= {i, -i}\n return s",
    "s = set(range(n))\n return [(next(iter(s)), s.isdisjoint({i}), s & {i}) for i in range(n)]",
    "b, u = t.encode(), tuple(t)\n return [(b.find(b'a', i), t.startswith('a', i), t.ljust(9)[0], "
    "(t + '')[0], tuple(u)[0], u[:][0]) for i in range(n)]",
    "return [str.__len__(t) for _ in range(n // 4)]",
])
def test_a_loop_over_a_long_value(work, body):
    check_linear(work, f"def f(n):\n t = 'é a ' * n\n {body}")


def test_a_dict_that_came_as_a_record(work):
    check_linear(work, "lambda d: [d[key] for key in sorted(d, reverse=True)]",
                 lambda size: {f"key {i}": i for i in range(size)})


@pytest.mark.parametrize("value, merge", [
    ("[(i, 'a')]", "a + b"),
    ("(1, list(range(i == 0 and n)), 'x' * 9 * n if i == 0 else '')", "(a[0] + b[0], a[1], a[2])"),
])
def test_a_reducer_with_a_large_state(work, value, merge):
    check_linear(work, f"lambda n: [(0, {value}) for i in range(n)]",
                 then=f".reduceByKey(define('lambda a, b: {merge}'))")


@pytest.mark.parametrize("body, size", [
    ("t = 'é' * n\n return len(set(t)), len(collections.Counter(t)), 'b' in t", 4 << 20),
    ("return len(heapq.nlargest(3, (i for i in range(n)))), dict.fromkeys(i % 9 for i in range(n))",
     3 << 20),
    ("return sum(len(bytearray(b'x') * 2**20) + i * i % 7 + i * 3 % 5 + i // 3 + (i ^ 5) + abs(i) "
     "+ min(i, 3) for i in range(n))", 300),
])
def test_a_loop_takes_no_memory_for_each_turn(tmp_path, body, size):
    def peak(turns):
        return run("sc.parallelize([turns], 1).map(__import__('differential').define(source))"
                   ".glom().map(lambda _: __import__('resource').getrusage(0).ru_maxrss).first()",
                   source=f"import heapq\ndef f(n):\n {body}", turns=turns) << 10

    with Program(tmp_path) as run:
        assert not ask(run, "execution", f"import heapq\ndef f(n):\n {body}").startswith("python")
        small = peak(3)
        assert peak(size) - small < 40 << 20


@pytest.mark.parametrize("call", ["math.fsum(it)", "math.prod(n % 2 for n in it)",
                                  "statistics.fmean(n / 2 for n in it)", "sum(1 for _ in it)"])
def test_a_function_of_a_partition_keeps_no_more_of_it_than_cpython(tmp_path, call):
    def peak(records):
        return run("sc.range(count, numSlices=1)"
                   ".mapPartitions(__import__('differential').define(f))"
                   ".glom().map(lambda _: __import__('resource').getrusage(0).ru_maxrss).first()",
                   f=f"import math, statistics\ndef f(it):\n return [{call}]", count=records) << 10

    with Program(tmp_path) as run:
        ask(run, "execution", "lambda n: n")  # which brings the module
        small = peak(3)
        assert peak(4 << 20) - small < 40 << 20
