"""A filter that needs some text is given only the lines around its hits, and nobody can tell."""

import random
import re

import pytest

FILTERS = [
    '"needle" in line', '"needle" in line and "x" in line', '"needle" in line or "Q7" in line',
    '"é中" in line', '"z" in line', 'line.startswith("needle")', 'line == "needle"',
    '"needle" not in line', '"needle" in line or len(line) < 2', '"needle " * 6 in line',
    '"\\ufffd" in line', '"e\\nn" in line', '"" in line', 're.search("ne(edl)e ?\\\\w*", line)',
    're.match("needle", line) is not None', 're.search("(?i)NEEDLE", line)',
    're.search("(?i:NEED)le|Q7", line)', 're.search("(?:needle)?Q", line)',
]
WORDS = [b"needle", b"needle " * 6, b"Q7", b"needl", "é中".encode(), b"\xff", b"z", b"\0"]


def make_text(chance):
    """Stretches in which hits are rare, and others in which they are in every line."""
    lines = []
    for rate in chance.choices([0, 0.002, 0.02, 0.9], k=6):
        for _ in range(1500):
            words = [b"x" * chance.randrange(90) for _ in range(chance.randrange(3))]
            if chance.random() < rate:
                words.insert(chance.randint(0, len(words)), chance.choice(WORDS))
            lines.append(b"".join(words) + chance.choice([b"\n", b"\n", b"\r\n", b"\r"]))
    return b"".join(lines) + chance.choice([b"", b"needle"])


@pytest.mark.parametrize("seed", range(2))
def test_it_gives_the_lines_that_python_does(each_scanner, seed):
    text = make_text(random.Random(seed))
    lines = [line.decode(errors="replace") for line in text.splitlines()]
    name = each_scanner.save(text)
    each_scanner("__import__('sys').path.append(folder)", folder=__file__.rpartition("/readers")[0])

    for test in FILTERS:
        source = f"lambda line: {test}"
        found = each_scanner("sc.textFile(name).filter(__import__('differential').define(source))"
                             ".collect()", name=name, source=source)
        assert found == list(filter(eval(source, {"re": re}), lines)), test
