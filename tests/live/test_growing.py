"""Logs that grow and rotate at random, against a model and against a new mount."""

import collections
import csv
import gzip
import io
import os
import random

import pytest
from mounted import Mount

SEEDS = int(os.environ.get("RDDFS_TEST_SEEDS", 2))
ROUNDS = 8
HEADER = b"key,share,note\n"

SCRIPTS = {
    "rows": 'sc.csvFile("a.log*", live={live}).map(lambda row: repr(list(row.values())))',
    "lines": 'sc.textFile("a.log*", {least}, live={live}).filter(lambda line: "7" in line)',
    "counts": 'sc.textFile("a.log*", {least}, live={live}).map(lambda line: (line[:2], 1))'
              '.reduceByKey(lambda a, b: a + b).map(repr)',
    "sums": 'sc.csvFile("a.log*", live={live}).map(lambda r: (r["key"], float(r["share"] or 0)))'
            '.reduceByKey(lambda a, b: a + b)',
}


class Log:
    """Each file's text by its name, and the rows that are yet to be written."""

    def __init__(self, folder, generator):
        self.folder, self.random = folder, generator
        self.ending = generator.choice(["\n", "\r\n"])
        self.texts = {}
        self.pending = b""
        self.start()

    def start(self):
        self.texts["a.log"] = b""
        (self.folder / "a.log").write_bytes(b"")
        self.write(HEADER)

    def write(self, data):
        self.texts["a.log"] += data
        with open(self.folder / "a.log", "ab") as file:
            file.write(data)

    def append(self, in_quotes_too):
        notes = ["plain", "plain", "x" * 200, '"a, b"', '"two\nlines"']
        self.pending += "".join(
            f"k{self.random.randrange(5)},{self.random.random()},{self.random.choice(notes)}"
            f"{self.ending}" for _ in range(self.random.choice([1, 30, 2000, 9000]))).encode()
        size = len(self.pending) - self.random.choice([0, 0, 1, 2, 5])
        if not in_quotes_too and self.pending[:size].count(b'"') % 2:
            size = len(self.pending)
        self.write(self.pending[:size])
        self.pending = self.pending[size:]

    def rotate(self):
        self.write(self.pending)
        self.pending = b""
        name, text = f"a.log.{len(self.texts)}", self.texts["a.log"]
        way = self.random.choice(["rename", "copy", "compress"])
        if way == "rename":
            os.rename(self.folder / "a.log", self.folder / name)
        elif way == "copy":
            (self.folder / name).write_bytes(text)
        else:
            name += ".gz"
            (self.folder / name).write_bytes(gzip.compress(text, 1))
        self.texts[name] = text
        self.start()

    def expected(self, live):
        lines, rows = [], []
        for text in reversed(self.texts.values()):  # from the highest number down to a.log
            text = text[:text.rfind(b"\n") + 1] if live else text
            lines += text.decode().splitlines()
            while text.count(b'"') % 2:
                text = text[:text.rfind(b"\n", 0, -1) + 1]
            rows += list(csv.reader(io.StringIO(text.decode(), newline="")))[1:]
        counts = collections.Counter(line[:2] for line in lines)
        return {"rows": [repr(row) for row in rows],
                "lines": [line for line in lines if "7" in line],
                "counts": sorted(map(repr, counts.items()))}


def everything(mount):
    return {(name, part): mount.read(f"{name}.rdd/parts/{part}")
            for name in SCRIPTS for part in os.listdir(mount.path / f"{name}.rdd/parts")}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_reads_follow_a_log_and_do_not_depend_on_earlier_reads(tmp_path, seed):
    generator = random.Random(seed)
    live, least = seed % 2 == 0, generator.choice([1, 2, 2, 5])

    def define(mount):
        for name, text in SCRIPTS.items():
            mount.script(name, text.format(live=live, least=least))

    with Mount(tmp_path / "used") as used:
        log = Log(used.source, generator)
        define(used)
        for _ in range(ROUNDS):
            log.append(in_quotes_too=live)
            if generator.random() < 0.2:
                log.rotate()
            expected = log.expected(live)
            for name in generator.sample(sorted(SCRIPTS), 3):
                got = used.read(name).splitlines()
                if name in expected:
                    assert (sorted(got) if name == "counts" else got) == expected[name]

        with Mount(tmp_path / "new", source=used.source) as new:
            define(new)
            assert everything(used) == everything(new)
