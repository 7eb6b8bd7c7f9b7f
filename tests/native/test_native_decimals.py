"""Decimals are native, and exactly CPython's."""

import itertools
import os
import random
from decimal import Decimal
from fractions import Fraction

import pytest
from lowered import ANYTHING, check_exact, check_native

PRELUDE = """import decimal
from decimal import ROUND_HALF_UP, Decimal
CENT = Decimal('0.01')
"""

generator = random.Random(int(os.environ.get("RDDFS_SEED", 0)))


def some_decimal(digits, exponents):
    coefficient = "".join(generator.choices(generator.choice(["0123456789", "09", "05"]), k=digits))
    return Decimal(f"{generator.choice('+-')}{coefficient}e{generator.choice(exponents)}")


PRICES = [*map(Decimal, "0 -0 0.00 1 1.0 2.5 3.5 -2.5 0.005 0.015 -0.004 19.99 1E+3 1234567.891"
               .split()), *(some_decimal(6, range(-4, 1)) for _ in range(16))]
ODD = [*map(Decimal, """NaN sNaN Inf -Inf 1e100 1e101 10e100 1e-100 1e-101 0e50 0e-50 1e-6 1e-7
            9999999999999999999999999999 99999999999999999999999999995 9223372036854775807
            9223372036854775808 -9223372036854775808 0.1 0.5 1e22 1e23""".split()),
       *(some_decimal(generator.randrange(1, 30), range(-32, 8)) for _ in range(30))]


def function(expression):
    return f"{PRELUDE}f = lambda x: {expression}"


@pytest.mark.parametrize("expression", [
    "(str(x), repr(x), f'{x} {[x]}', bool(x), Decimal(x))", "(-x, +x, abs(x), x.normalize())",
    "(int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x))", "float(x)",
    "(round(x, 2), round(x, 0), round(x, -2))", "(x * 3, 1 - x, x / 3, x + True, sum([x, x]))",
    "[x.quantize(CENT), x.quantize(Decimal('1.'), rounding=ROUND_HALF_UP)]",
    *(f"x.quantize(CENT, 'ROUND_{name}')"
      for name in "HALF_DOWN DOWN UP FLOOR CEILING".split()),
    "f'{x:.2f}|{x:,.0f}|{x:f}|{x:>+12.3F}|{x:010.1f}|{x:.1%}|{x:%}|{x:*^14}|{x:,}'",
    "'%.2f %s %d' % (x, x, x)",
])
def test_an_operation(run, expression):
    check_native(run, function(expression), PRICES)
    check_exact(run, [function(expression)], ODD + ANYTHING)


def test_formats_that_are_left_to_python(run):
    layouts = ["d", "e", ".3", ".3g", "_f", "<08.2f", "=9", "x", "s", "n", "09,.1f", ".70f", "z.1f"]
    native, bailed = check_exact(run, [function("format(x[0], x[1])")],
                                 list(itertools.product(PRICES[:8] + ODD[:12], layouts)))
    assert native and bailed


@pytest.mark.parametrize("operator", "+ - * / // % < == >=".split())
def test_an_operator_on_any_two(run, operator):
    source = function(f"x[0] {operator} x[1]")
    values = [*PRICES[:8], *ODD, 0, 7, -2**63, True, 0.1, 0.5, 1e22, 1e23, float("nan"), None, "1"]
    check_native(run, source, list(itertools.product(PRICES, [*PRICES, 3])))
    assert check_exact(run, [source], list(itertools.product(values, values)))[0] > 500


def test_parsing(run):
    source = (f"{PRELUDE}def f(x):\n try:\n  return Decimal(x)\n"
              " except decimal.InvalidOperation:\n  return 'bad'")
    texts = ["".join(generator.choices([*"0019..eE+- _n", "inf", "NaN", "\n", "\x1c", "٣"],
                                       k=generator.randrange(6))) for _ in range(1500)]
    check_native(run, function("Decimal(x)"), [*map(str, PRICES), " 1.50\n", ".5", "5.", 7, -2**63])
    check_exact(run, [source], [*texts, *map(str, ODD), "1e" + "9" * 30, "0" * 40 + "1", *ANYTHING])


KEYS = [*PRICES[:8], *(each for each in ODD if each.is_finite()), 0, 1, 2.5, 0.1, 1e22, 1e23,
        2.0**63, 2**63 - 1, 10**23, 10**100, 10**101, Fraction(1, 10), Fraction(1, 3),
        Decimal("0.1" + "0" * 40), Decimal("1e200"), 10**200]


def test_equal_numbers_are_one_member(run):
    plain = [key for key in KEYS if type(key) is not Fraction]
    native, _ = check_exact(run, [function("len({x[0], x[1]})")],
                            list(itertools.product(plain, plain)))
    assert native > 1000


def test_equal_numbers_are_one_key(run):
    counts = run("sc.parallelize(keys, 3).map(lambda key: (key, 1))"
                 ".reduceByKey(lambda a, b: a + b).collect()", keys=KEYS)
    assert sorted(map(repr, counts)) == sorted(
        repr((key, KEYS.count(key))) for key in dict.fromkeys(KEYS))


def test_decimals_sort_among_other_numbers(run):
    numbers = [key for key in KEYS if type(key) is not Fraction]
    assert run("repr(sc.parallelize(numbers, 3).sortBy(lambda x: x).collect())",
               numbers=numbers) == repr(sorted(numbers))


def test_sums_and_extremes(run):
    prices = "sc.parallelize(prices, 3)"
    assert run(f"repr(({prices}.sum(), {prices}.map(lambda x: (0, (x, x, 1))).reduceByKey("
               "lambda a, b: (a[0] + b[0], max(a[1], b[1]), a[2] + b[2])).collect()))",
               prices=PRICES) == repr((sum(PRICES), [(0, (sum(PRICES), max(PRICES), len(PRICES)))]))
