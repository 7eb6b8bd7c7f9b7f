"""Records that are stored as columns come back as they were: types, key order, -0.0 and all."""

from collections import Counter
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def first_difference(run):
    run("sc.addPyFile(path)", path=str(Path(__file__).with_name("records.py")))
    return lambda seed, count: run("__import__('records').first_difference(sc, seed, count)",
                                   seed=seed, count=count)


@pytest.mark.parametrize("count, seeds", [(1, range(20)), (70, range(60)), (1200, range(60, 100)),
                                          (66_000, [3])])
def test_made_up_records(first_difference, count, seeds):
    for seed in seeds:
        assert first_difference(seed, count) is None, seed


def test_values_that_begin_to_repeat_late_are_still_grouped(run):
    counts = run("list(sc.range(30000, numSlices=1).map(lambda n: n if n < 20000 else n % 3)"
                 ".map(lambda n: (f'{n}', n * 1000003)).cache().countByValue().items())")
    numbers = Counter(n if n < 20000 else n % 3 for n in range(30000))
    assert counts == [((str(n), n * 1000003), count) for n, count in numbers.items()]
