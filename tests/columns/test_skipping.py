"""A later question reads only what it needs, and answers as a mount with --no-store does."""

import re

import pytest
from mounted import Mount

LINES = 40_000
HITS = """
import re
from datetime import datetime, timedelta
START = datetime(2026, 1, 1)
FIELDS = re.compile(r"(\\d+) (\\S+) (\\d+) (\\S+)")
def parse(line):
    second, url, status, agent = FIELDS.match(line).groups()
    return {"second": int(second), "url": url, "status": int(status), "user": {"agent": agent},
            "stamp": second.zfill(5), "time": START + timedelta(minutes=int(second) * 2)}
sc.textFile("hits.log", 16).map(parse)
"""

# The question, the fields that it must read, and whether it can skip all but a chunk or two.
QUESTIONS = {
    "statuses": ('map(lambda h: h["status"]).countByValue()', "status", False),
    "agents": ('filter(lambda h: h["status"] == 404).map(lambda h: h["user"]["agent"]).distinct()',
               "status, user.agent", False),
    "minute": ('filter(lambda h: 600 <= h["second"] < 660).map(lambda h: h["url"])',
               "second, url", True),
    "reckoned": ('filter(lambda h: 11 * 60 <= h["second"] < 12 * 60).count()', "second", True),
    "prefix": ('filter(lambda h: h["stamp"].startswith("006")).count()', "stamp", True),
    "start": ('filter(lambda h: h["stamp"][:3] == "006").count()', "stamp", True),
    "day": ('filter(lambda h, day=__import__("datetime").date(2026, 1, 1): h["time"].date() == day)'
            '.count()', "time", True),
    "nothing": ('filter(lambda h: h["status"] > 999)', None, True),
}


@pytest.fixture(scope="module")
def mounts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skipping")
    with Mount(folder / "usual") as usual, Mount(
            folder / "plain", "--no-store", source=usual.source) as plain:
        (usual.source / "hits.log").write_text("".join(
            f"{n // 4} /page/{n % 97} {(200, 404, 200)[n % 3]} agent{n % 5}\n"
            for n in range(LINES)))
        for mount in usual, plain:
            mount.script("hits", HITS)
            mount.script("first", 'sc.rdd("hits").count()')
            assert mount.read("first") == f"{LINES}\n"
        yield usual, plain


def ask(mounts, name, script):
    """Gives the two mounts' `explain`, once their answers agree."""
    for mount in mounts:
        mount.script(name, script)
    assert mounts[0].read(name) == mounts[1].read(name)
    return [mount.read(f"{name}.rdd/explain") for mount in mounts]


def skip_unless_native(mount):
    if "--no-native" in mount.command:
        pytest.skip("CPython is given whole records")


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question_reads_its_fields_from_the_chunks_that_can_match(mounts, name):
    question, fields, skips = QUESTIONS[name]
    usual, plain = ask(mounts, name, f'sc.rdd("hits").{question}')
    skip_unless_native(mounts[0])

    said = re.search(r"skipped (\d+) of (\d+) chunks of columns(?:, and read (.*))?", usual)
    assert said and "chunks" not in plain, usual
    assert int(said[2]) > 4 and said[3] == fields
    assert int(said[1]) >= int(said[2]) - 2 if skips else said[1] == "0"


def test_the_start_of_a_sort_needs_no_shuffle_of_every_record(mounts):
    def growth(name, ending):
        before = int(mounts[0].stats()["cache_memory_bytes"])
        mounts[0].script(name, 'sc.rdd("hits").sortBy(lambda h: h["second"] % 9973)' + ending)
        return mounts[0].read(name), int(mounts[0].stats()["cache_memory_bytes"]) - before

    short, whole = growth("short", ".take(2)"), growth("whole", ".map(lambda h: h).take(2)")
    assert short[0] == whole[0] and short[1] < whole[1] / 20


def test_a_filter_on_a_literal_searches_the_text(mounts):
    usual, plain = ask(mounts, "found", 'sc.textFile("hits.log").filter(lambda l: "9999 " in l)')
    skip_unless_native(mounts[0])

    assert "a search passed over" in usual and "a search" not in plain


def test_a_field_may_be_named_like_a_part_of_a_date(mounts):
    for mount in mounts:
        mount.script("days", """
import collections, datetime
Hit = collections.namedtuple("Hit", "day port url")
hits = sc.rdd("hits")
hits.map(lambda h: Hit(datetime.date.fromordinal(1 + h["second"]), 80, h["url"])).cache()
""")
    ask(mounts, "all", 'sc.rdd("days").count()')
    explained, _ = ask(mounts, "months",
                       'sc.rdd("days").map(lambda h: (h.day.month, h.port)).reduceByKey(max)')
    assert re.search(r"and read day, port$", explained, re.MULTILINE), explained
