"""Whichever I/O call fails, a reader gets the right answer or a clean error, and then recovers."""

import gzip
import itertools
import mmap
import struct
import subprocess
from collections import Counter
from pathlib import Path

from mounted import Mount

SCRIPT = """
words = sc.textFile("logs").flatMap(lambda line: line.split()).cache()
words.map(lambda word: (word, {round})).reduceByKey(lambda a, b: a + b, 2).sortByKey()
"""


def test_each_failing_call_gives_the_right_answer_or_an_error_that_passes(tmp_path):
    shim, counter = tmp_path / "fail_nth.so", tmp_path / "counter"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", shim,
                    Path(__file__).with_name("fail_nth.c"), "-ldl"], check=True)
    counter.write_bytes(bytes(8))
    environment = {"LD_PRELOAD": str(shim), "FAIL_NTH": str(counter)}
    options = "--cache-memory", "200K", "--task-memory", "1M"
    text = "".join(f"{number:040} {number % 7}\n" for number in range(2000))
    counts = sorted(Counter(text.split() * 2).items())
    errors = 0

    # Some hundreds of rounds share one daemon, which on a busy machine needs longer than most.
    with (Mount(tmp_path, *options, environment=environment, seconds=900) as mount,
          open(counter, "r+b") as file):
        countdown = mmap.mmap(file.fileno(), 8)
        (mount.source / "logs").mkdir()
        (mount.source / "logs/plain").write_text(text)
        (mount.source / "logs/packed.gz").write_bytes(gzip.compress(text.encode()))

        for nth in itertools.count(1):
            expected = "".join(f"{word}\t{count * nth}\n" for word, count in counts)
            mount.script("counts", SCRIPT.format(round=nth))
            (mount.path / "counts.rdd/drop").write_text("all")

            struct.pack_into("q", countdown, 0, nth)
            try:
                answer = mount.read("counts")
            except OSError:
                answer = None
            none_failed = struct.unpack_from("q", countdown)[0] > 0
            struct.pack_into("q", countdown, 0, 0)

            if answer is None:
                errors += 1
                assert mount.read("counts.rdd/error").strip(), nth
                answer = mount.read("counts")
            assert answer == expected, nth
            if none_failed:
                break
    assert errors > 20
