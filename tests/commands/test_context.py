"""rddfs.context(), in this very process and so under pytest."""

import collections
import dataclasses
import importlib
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from submitted import SUBMIT

sys.path.insert(0, str(SUBMIT.parents[1] / "lib" / "rddfs"))
rddfs = importlib.import_module("rddfs")


def status_of(line):
    return int(line.split()[1])


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("context")
    (top / "logs").mkdir()
    (top / "ctl").mkdir()
    (top / "logs" / "log").write_text("a 200\nb 503\na 500\n")
    (top / "ctl" / "requests.py").write_text(
        'sc.textFile("log").map(str.split).map(lambda f: {"host": f[0], "status": int(f[1])})')
    return top


def open_in(top, folder="logs"):
    return rddfs.context(top / folder, ctl=top / "ctl", cache_dir=top / "cache", workers=2)


@pytest.fixture(scope="module")
def sc(top):
    with open_in(top) as context:
        yield context


def work_of(sc, action):
    before = collections.Counter(sc.stats())
    return action(), collections.Counter(sc.stats()) - before


def typed(sc, text, names):
    """Runs text as a notebook's cell, in `names`."""
    names.update(sc=sc, __name__="__main__")
    exec(text, names)


def test_datasets_are_there_and_functions_run_natively(sc):
    failures = sc.rdd("requests").filter(lambda r: r["status"] >= 500)
    assert failures.take(5) == [{"host": "b", "status": 503}, {"host": "a", "status": 500}]

    total, work = work_of(sc, sc.textFile("log").map(lambda line: status_of(line)).sum)
    assert (total, work["records_python"]) == (1203, 0)
    assert work["records_native"]


def test_each_action_sees_the_inputs_and_scripts_as_they_are(sc, top):
    (top / "logs" / "grows").mkdir()
    (top / "logs" / "grows" / "1").write_text("b\na\n")
    (top / "ctl" / "edited.py").write_text("[1]")
    numbered = sc.textFile("grows").cache().sortBy(str).zipWithIndex()
    edited = sc.rdd("edited")
    assert (numbered.collect(), edited.collect()) == ([("a", 0), ("b", 1)], [1])

    (top / "logs" / "grows" / "2").write_text("ab\n")
    (top / "ctl" / "edited.py").write_text("[2, 3]")
    assert (numbered.collect(), edited.collect()) == ([("a", 0), ("ab", 1), ("b", 2)], [2, 3])


def test_the_methods_of_a_dataset_follow_its_script(sc, top):
    for factor in 2, 3, 4:
        (top / "ctl" / "sized.py").write_text(
            f"class Sized:\n    def size(self):\n        return {factor}\n"
            "sc.range(2).map(lambda n: Sized())")
        assert sc.rdd("sized").count() == 2
        if factor != 3:
            assert sc.rdd("sized").map(lambda each: each.size()).sum() == 2 * factor
    assert sc.range(2).filter(lambda n: n < 2 or n.size()).count() == 2


def test_what_is_asked_between_calls_does_not_mislead_the_next(sc):
    pairs = sc.textFile("log").map(lambda line: (line[0], 1)).reduceByKey(max)
    assert pairs.partitioner.numPartitions == pairs.getNumPartitions()
    assert pairs.partitioner.numPartitions
    assert sc.textFile("log").map(len).union(pairs.keys()).count() == 5


def test_a_data_frame_sees_its_inputs_as_they_are(sc, top):
    spark = importlib.import_module("pyspark.sql").SparkSession(sc)
    table = top / "logs" / "table.csv"
    table.write_text("n\n1\n")
    frame, text = spark.read.csv("table.csv", header=True), spark.read.text("table.csv")
    assert (frame.count(), text.count()) == (1, 2)

    table.write_text("n\n1\n2\n")
    frame.write.json(str(top / "written"))
    assert (sc.jsonFile(top / "written").count(), text.count()) == (2, 3)


def test_an_action_that_is_repeated_computes_nothing(sc):
    def ask():
        return sc.textFile("log").map(lambda line: (line[0], 1)).reduceByKey(max).count()

    assert ask() == 2
    assert work_of(sc, ask)[1]["input_bytes_read"] == 0


def test_an_iterator_keeps_its_inputs_while_other_actions_see_new_ones(sc, top):
    (top / "logs" / "parts").mkdir()
    for name in "bc":
        (top / "logs" / "parts" / name).write_text(name + "\n")
    lines = sc.textFile("parts")
    iterator = lines.toLocalIterator()
    assert next(iterator) == "b"

    (top / "logs" / "parts" / "a").write_text("a\n")
    assert lines.collect() == ["a", "b", "c"]
    assert sc.parallelize(iterator).collect() == ["c"]


def test_a_function_that_is_defined_again_takes_effect(sc):
    names = {}
    typed(sc, "sums = sc.range(4).map(lambda n: (0, step(n))).reduceByKey(max).values()", names)
    with pytest.raises(rddfs.EngineError, match="NameError"):
        names["sums"].collect()

    for factor in 2, 10:
        typed(sc, f"def scale(n): return n * {factor}", names)
        if "step" not in names:
            typed(sc, "def step(n): return scale(n) + 1", names)
        assert names["sums"].collect() == [3 * factor + 1]


def test_variables_keep_the_values_of_the_first_action_as_in_a_script(sc):
    numbers = sc.parallelize([0])
    for addend in 1, 10, 100:
        numbers = numbers.map(lambda n: n + addend)
        numbers.count()
    assert numbers.collect() == [111]


def test_a_variable_can_be_corrected_after_a_failure(sc):
    divisor = 0
    numbers = sc.parallelize([6]).map(lambda n: n // divisor)
    with pytest.raises(rddfs.EngineError, match=r"ZeroDivisionError(?s:.*)test_context.py:\d+"):
        numbers.collect()
    divisor = 2
    assert numbers.collect() == [3]


def test_an_edited_module_is_refused_until_it_is_reloaded(sc, top):
    module = top / "ctl" / "_limits.py"
    module.write_text("LIMIT = 1\ndef is_small(n): return n < LIMIT\n")
    importlib.invalidate_caches()
    limits = importlib.import_module("_limits")
    small = sc.range(5).filter(lambda n: limits.is_small(n))
    assert small.count() == 1

    module.write_text("LIMIT = 1 + 2\ndef is_small(n): return n < LIMIT\n")
    with pytest.raises(Exception, match=r"importlib.reload\(_limits\)"):
        small.count()
    importlib.reload(limits)
    assert small.count() == 3


def test_broadcasts_accumulators_and_classes_outlast_their_call(sc):
    @dataclasses.dataclass
    class Point:
        x: int

    names, seen = sc.broadcast({1: "one"}), sc.accumulator(0)
    points = sc.parallelize([Point(1), Point(2)])
    for _ in range(2):
        assert points.map(lambda p: (p, names.value.get(p.x))).collect() == [
            (Point(1), "one"), (Point(2), None)]
    assert names.value == {1: "one"}

    counted = sc.range(3).map(lambda n: seen.add(1))
    for rdd in counted, counted, sc.range(3).map(lambda n: seen.add(1)):
        rdd.count()
    assert seen.value == 6


def test_random_numbers_are_new_for_each_rdd(sc):
    assert len({sc.range(1).map(lambda _: random.random()).first() for _ in range(3)}) == 3


def interrupt_when(condition):
    def wait():
        while not condition():
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()


@pytest.mark.parametrize("where", ["task", "script"])
def test_ctrl_c_cancels_the_job_and_leaves_the_context_usable(sc, top, where):
    note = top / f"{where}.pid"
    stall = (f"__import__('pathlib').Path({str(note)!r}).write_text(str(os.getpid())), "
             "time.sleep(1000)")
    (top / "ctl" / "stalls.py").write_text("import os, time; " + stall)
    rdd = sc.rdd("stalls") if where == "script" else sc.range(1).map(eval(f"lambda _: [{stall}]"))

    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupt_when(lambda: note.exists() and note.read_text())
    with pytest.raises(KeyboardInterrupt):
        rdd.count()
    signal.signal(signal.SIGINT, earlier)

    assert sc.rdd("requests").count() == 3
    deadline = time.monotonic() + 30
    while Path("/proc", note.read_text()).exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_threads_may_share_a_context(sc):
    numbers, sums = sc.range(100).map(lambda n: n + 1), []
    threads = [threading.Thread(target=lambda: sums.append(numbers.sum())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sums == [5050] * 4


def test_warnings_are_shown_once(sc, top, capsys):
    (top / "logs" / "latin").write_bytes(b"caf\xe9\n")
    for _ in range(2):
        assert sc.textFile("latin").map(len).collect() == [4]
    assert capsys.readouterr().err.count("in latin, line 1") == 1


def test_a_variable_of_the_environment_reaches_functions(sc, monkeypatch):
    for value in "one", "two":
        monkeypatch.setenv("RDDFS_TEST_VALUE", value)
        assert sc.range(1).map(lambda _: os.environ["RDDFS_TEST_VALUE"]).first() == value


def test_contexts_are_apart_and_end_with_their_block(sc, top):
    (top / "other").mkdir()
    (top / "other" / "log").write_text("c 404\n")
    Pair = collections.namedtuple("Pair", "left right")
    assert sc.parallelize([Pair(1, 2)]).map(lambda pair: pair.left).first() == 1

    with open_in(top, "other") as other:
        requests = other.rdd("requests")
        assert rddfs.sc is other
        assert (requests.count(), sc.rdd("requests").count()) == (1, 3)
        assert other.parallelize([Pair(3, 4)]).map(lambda pair: pair.right).first() == 4
        with pytest.raises(ValueError, match="different contexts"):
            sc.union([sc.range(1), requests])
    assert rddfs.sc is sc
    with pytest.raises(rddfs.EngineError, match="has been closed"):
        requests.count()


@pytest.mark.parametrize("options, message", [
    ({"source": "/nowhere"}, "/nowhere: No such file"), ({"workers": 0}, "--workers takes"),
    ({"master": "yarn"}, "cannot compute on the cluster")])
def test_a_context_that_cannot_start_says_why(top, options, message):
    with pytest.raises(rddfs.EngineError, match=message):
        rddfs.context(**{"cache_dir": top / "cache", **options})
