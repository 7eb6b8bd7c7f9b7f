"""What the shuffle asks of Python."""

import collections
import datetime
import decimal
import enum
import fractions
import sys

import pytest
from rddfs.worker import keys

Point = collections.namedtuple("Point", "x y")
Colour = enum.StrEnum("Colour", "red")


class Caseless(str):
    def __eq__(self, other):
        return self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


@pytest.mark.parametrize(
    "key, twin",
    [
        (Point(1, "a"), (1, "a")),
        (Colour.red, "red"),
        (decimal.Decimal("2.50"), 2.5),
        (decimal.Decimal(2**63 - 1), 2**63 - 1),
        (fractions.Fraction(6, 3), 2),
        (2**70, 2.0**70),
        (3 + 0j, 3),
        (fractions.Fraction(1, 10), decimal.Decimal("0.1")),
        (2**70 + 1, decimal.Decimal(2**70 + 1)),
    ],
)
def test_a_key_that_equals_a_plain_value_is_that_value(key, twin):
    assert repr(keys.identify(key)) == repr((twin,))


@pytest.mark.parametrize(
    "key, stable",
    [
        (2**100 + 1, True),
        (10**400, True),
        (decimal.Decimal("0." + "1" * 30), True),
        (decimal.Decimal("1e999999999"), True),
        (decimal.Decimal("NaN"), False),
        (datetime.time(12, 30), True),
        (frozenset({1, "a"}), True),
        (frozenset({None}), sys.version_info >= (3, 12)),
        (Caseless("A"), False),
        (object(), False),
    ],
)
def test_any_other_key_gives_its_hash_and_whether_that_lasts(key, stable):
    assert keys.identify(key) == (hash(key), stable)


def test_numpy_scalars_are_their_plain_twins():
    numpy = pytest.importorskip("numpy")
    scalars = [numpy.int8(3), numpy.float32(0.5), numpy.bool_(True), numpy.str_("a")]
    assert [keys.identify(scalar) for scalar in scalars] == [(3,), (0.5,), (True,), ("a",)]
    with pytest.raises(TypeError, match="unhashable"):
        keys.identify(numpy.arange(2))


def test_a_footprint_counts_what_a_state_contains():
    class Holder:
        def __init__(self):
            self.lines = {str(i): ["x" * 1000] for i in range(100)}

    assert 100_000 < keys.footprint(Holder()) < 200_000


def test_an_object_that_is_its_own_attribute_has_a_footprint():
    class Loop:
        def __init__(self):
            self.me = self

    assert keys.footprint(Loop()) < 10_000
