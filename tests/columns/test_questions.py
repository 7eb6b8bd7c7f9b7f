"""Skipping, working once for each code and counting on codes never change an answer."""

import os
from pathlib import Path

import pytest

FIRST_SEED = 1000 * int(os.environ.get("RDDFS_SEED", 0))


@pytest.mark.parametrize("subject, seeds", [("anything", 24), ("times", 16), ("formulas", 8)])
def test_made_up_questions_give_what_a_plain_loop_gives(run, subject, seeds):
    for module in "records.py", "questions.py":
        run("sc.addPyFile(path)", path=str(Path(__file__).with_name(module)))

    answers = 0
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        difference, answered = run("__import__('questions').first_difference(sc, seed, subject)",
                                   seed=seed, subject=subject)
        assert difference is None, seed
        answers += answered
    assert answers > seeds / 2
