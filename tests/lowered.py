"""The tests' side of differential.py, and awkward data for it."""

import math
from pathlib import Path

import pytest

TEXTS = [
    "", " ", "a", "abc", "a,b,,c", ",", "a b  c", "  lead and trail \t", "Error\tx\ty\tHDFS z",
    "MiXed case's 9lives", "it's", "say \"hi\" it's", "back\\slash", "line\nbreak\r\nmore\rend\n",
    "\x00\x1c\x1f\x7f", "café au lait", "é", "naïve,Ünï,中文,😀", "straße ǆ ǅ ﬁ", "a\xa0b\u2003c\x85d",
    "\u3000wide\u2028", "42", "-7", "+3", " 12 ", "007", "3.5", "-0.0", "1e3", ".5", "5.", "aaaa",
    "x," * 31 + "yz", "x" * 63 + ",y", "x" * 64 + " y", "word " * 40, "é," * 70, "w" * 64,
]
ODD_TEXTS = [
    "ΟΔΟΣ ΑΣ", "İı ſ K", "１２", "²", "1_000", "0x1f", "inf", "nan", "1e400", "1e-400", "--1", "1e",
    "\x1c1", ".", "-", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
    "0.1234567890123456789012345", "\ud800", "1.2.3", "1 2", "\U0001e4f0", "ͅ", "1/", "1:",
]
INTEGERS = [0, 1, -1, 2, 3, -3, 5, 7, 10, 15, 25, -25, 255, 1000, -1234, 1234567]
FLOATS = [0.0, -0.0, 0.5, 1.0, 1.5, 2.5, -2.5, 0.1, 2.675, 1e-3, 123.456, -7.25, 1 / 3, 1234567.891]
NUMBERS = [*INTEGERS, *FLOATS, True, False]
ODD_NUMBERS = [2**53, 2**53 + 1, float(2**53), 2**63 - 1, -2**63, 2**63, 2.0**63, -2.0**63, 2**32,
               1e16, 1e22, 1e308, 5e-324, 1e-5, math.inf, -math.inf, math.nan]
SEQUENCES = [[], [1], [3, 1, 2], (2, 1), (5, 5, 1, 5), [0.1, 0.2, 0.3], [1, 2.5, True],
             list(range(20))]
ROWS = [{"a": 1, "b": "x"}, {"b": "y", "a": 2, "c": [1, 2]}, {}, {"a": None, "n": {"a": 0.5}},
        {name: place for place, name in enumerate("abcdefghijklm")}]
OTHERS = [None, b"", b"ab", ("a", 1), ("k", (1, 2.0)), ["b", "a", "b"], [[1], [1, 2]], [None, None],
          [math.nan, 1], (math.nan,), [(1, "a"), (1, 2)], {1: "a", 2.5: None, None: (1,)},
          {(1, 2): 3}, {1, 2}, range(3), 1j, [1j], ("a", "b", "c"), [("a", 1), ("b", 2), ("a", 3)]]
ANYTHING = [*TEXTS, *ODD_TEXTS, *NUMBERS, *ODD_NUMBERS, *SEQUENCES, *ROWS, *OTHERS]


def for_each_expression(areas):
    """Each area is everyday data, awkward data, and a text with an expression on each line."""
    return pytest.mark.parametrize("expression, everyday, awkward", [
        pytest.param(expression, everyday, awkward, id=expression[:40])
        for everyday, awkward, expressions in areas
        for expression in expressions.strip().splitlines()])


def ask(run, function, *arguments):
    """Calls a function of differential.py."""
    run("__import__('sys').path.append(folder)", folder=str(Path(__file__).parent))
    context = "sc, " * (function == "compare")
    return run(f"__import__('differential').{function}({context}*arguments)", arguments=arguments)


def check_exact(run, sources, records, flat=False):
    """No answer or exception may differ. Gives how many answers were native, and how many not."""
    native = bailed = 0
    for source, report in zip(sources, ask(run, "compare", sources, records, flat)):
        if not isinstance(report, str):
            wrong, needless, right = report
            assert not wrong, f"{source}\ngave (record, answer, expected) {wrong[:3]}"
            native += right
            bailed += len(needless)
    return native, bailed


def check_native(run, source, records, flat=False):
    """Besides, only a record for which Python raises may need a call-out."""
    report, = ask(run, "compare", [source], records, flat)
    assert not isinstance(report, str), report
    wrong, needless, right = report
    assert not wrong, f"(record, answer, expected): {wrong[:3]}"
    assert not needless, f"called out on {needless[:3]}"
    assert right, "Python raises for every record"
