"""Records come back from their encoding as they were."""

import collections
import datetime
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyspark.resultiterable import ResultIterable
from rddfs import _engine
from rddfs.base import wire

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

surrogates = st.text(st.characters(min_codepoint=0xD7FE, max_codepoint=0xD801,
                                   blacklist_categories=()))
scalars = (st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
           | surrogates | st.dates())
records = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(scalars, inner),
    max_leaves=10,
)


def round_trip(*items):
    data = _engine.encode(items)
    decoded, used = _engine.decode(data)
    assert used == len(data)
    return decoded


@seeded
@given(st.lists(records, max_size=4))
def test_records_keep_their_types_and_values(items):
    assert ascii(round_trip(*items)) == ascii(items)


def test_every_width_of_integer_and_size_survives():
    numbers = [sign * 2**bits + step
               for bits in range(66) for step in (-1, 0, 1) for sign in (1, -1)]
    sized = [item * size for item in ("a", "é", b"a", (0,), [0])
             for size in (0, 31, 32, 127, 128, 16383, 16384)]
    assert round_trip(*numbers, *sized) == numbers + sized


def test_decoding_stops_before_a_record_that_is_cut_short():
    first = _engine.encode(["whole"])
    second = _engine.encode([(2**40, 0.5, "é" * 99, {"k": [ResultIterable([1])]}, {1})])
    for size in range(len(second)):
        assert _engine.decode(first + second[:size]) == (["whole"], len(first))


def test_subclasses_stay_subclasses():
    items = [collections.Counter("aab"), collections.OrderedDict(a=1), bytearray(b"x")]
    assert list(map(type, round_trip(*items))) == list(map(type, items))


@pytest.mark.parametrize("depth", [63, 64, 65, 200])
def test_deep_nesting_survives(depth):
    record = datetime.date(2020, 1, 1)
    for level in range(depth):
        record = [record] if level % 2 else (record,)
    assert round_trip(record) == [record]


def test_a_list_that_holds_itself_survives():
    loop = []
    loop += loop, loop
    (copy,) = round_trip(loop)
    assert copy[0] is copy and copy[1] is copy


def test_a_group_stays_a_group_and_can_be_read_again():
    values = [(number, str(number)) for number in range(1000)]
    (group,) = round_trip(ResultIterable(values))

    assert isinstance(group, ResultIterable) and isinstance(group._values, _engine.Group)
    assert len(group) == 1000
    assert list(group) == list(group) == list(pickle.loads(pickle.dumps(group))) == values
    assert _engine.encode([group]) == _engine.encode([ResultIterable(values)])


def test_a_record_that_cannot_be_pickled_raises_pythons_own_error():
    with pytest.raises(TypeError, match="generator"):
        _engine.encode([(1, (letter for letter in "ab"))])


def test_fields_round_trip_and_a_cut_one_is_refused():
    data = wire.pack([0, 2**64 - 1, b"", "é"])
    assert wire.unpack(data) == [0, 2**64 - 1, b"", "é".encode()]
    with pytest.raises(ValueError):
        wire.unpack(data[:-1])
