"""take() of a sort sorts only the records that may be wanted, and nothing can tell."""

import random

import pytest
from submitted import Failure, Program

NAN = float("nan")
KEYS = {
    "ties": [1, 2, 3],
    "numbers": [0, -0.0, 0.0, True, 1, 1.5, 2 ** 70, -2 ** 63, float("inf")],
    "nan": [NAN, *range(20)],
    "texts": ["", "a", "ab", "é", "z", "\U0001f600"],
    "tuples": [(1, "a"), (1, "b"), (0,), (2, "a", 0)],
    "lists": [[1], [1, 2], [0]],
}
SORTED = "sc.parallelize(records, 3).sortBy(lambda r: r[0], ascending)"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with Program(tmp_path_factory.mktemp("sorting")) as program:
        yield program


@pytest.mark.parametrize("ascending", [True, False])
@pytest.mark.parametrize("kind", KEYS)
def test_it_gives_the_start_of_the_whole_sort(program, kind, ascending):
    generator = random.Random(kind)
    names = {"records": [(generator.choice(KEYS[kind]), n) for n in range(2000)],
             "ascending": ascending}
    whole = program(SORTED + ".collect()", **names)
    for wanted in 1, 150, 3000:
        assert repr(program(f"{SORTED}.take({wanted})", **names)) == repr(whole[:wanted])


@pytest.mark.parametrize("last", [[None], ["x"], [(9,)], [(9, "a"), (9, None)]])
def test_keys_that_cannot_be_compared_fail_though_they_are_not_wanted(program, last):
    keys = [(n % 9,) if len(last) == 2 else n for n in range(2000)] + last
    with pytest.raises(Failure, match="TypeError: '<' not supported"):
        program(SORTED + ".take(1)", records=[(key,) for key in keys], ascending=True)


def test_a_key_with_an_effect_is_called_once_for_each_record(program):
    assert program("(lambda calls: (sc.range(500).sortBy(lambda n: calls.add(1) or -n).first(),"
                   " calls.value))(sc.accumulator(0))") == (499, 500)


def test_the_key_keeps_the_variables_of_its_first_action(program):
    assert program("(lambda sign: (lambda r: (r.first(), sign.append(-1), r.first()))"
                   "(sc.range(9).sortBy(lambda n: sign[-1] * n)))([1])") == (0, None, 0)
