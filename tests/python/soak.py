"""`make soak`: readers, edits, appends and kills at once, with no wrong byte and no growth."""

import errno
import os
import random
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from mounted import Mount

SECONDS = float(os.environ.get("SOAK_SECONDS", 600))
ROTATION_LINES = 120_000
NUMBERS = 'sc.textFile("numbers.log", 4).map(lambda line: (int(line), {edit}))'
SUMS = ('sc.rdd("numbers").map(lambda pair: (pair[0] % 5, (1, pair[0])))'
        ".reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))")


def check_numbers(rows):
    assert rows == [(number, rows[0][1]) for number in range(len(rows))]


def check_sums(rows):
    length = sum(count for _, count, _ in rows)
    assert sorted(rows) == [(key, len(range(key, length, 5)), sum(range(key, length, 5)))
                            for key in range(5)]


def children_of(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]


class Soak:
    def __init__(self, mount):
        self.mount, self.end = mount, time.monotonic() + SECONDS
        self.log = mount.source / "numbers.log"
        self.lines, self.whole_reads, self.samples = ROTATION_LINES, 0, []
        self.daemon, = children_of(mount.daemon.pid)

    def repeat(self, action, pause, seed):
        chance = random.Random(seed)
        try:
            while time.monotonic() < self.end:
                action(chance)
                time.sleep(pause)
        finally:
            self.end = 0

    def append(self, chance):
        if self.lines >= ROTATION_LINES:
            self.lines = 50_000
            self.log.with_name("new").write_text("".join(f"{n}\n" for n in range(self.lines)))
            self.log.with_name("new").rename(self.log)
        with open(self.log, "a") as log:
            log.write("".join(f"{self.lines + n}\n" for n in range(100)))
        self.lines += 100

    def edit(self, chance):
        draft = self.mount.path / "ctl/draft"
        draft.write_text(NUMBERS.format(edit=chance.randrange(1000)))
        draft.rename(draft.with_name("numbers.py"))

    def kill(self, chance):
        for pid in self.mount.stats()["worker_pids"].split()[:1]:
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)

    def read(self, chance):
        name, check = chance.choice([("numbers", check_numbers), ("sums", check_sums)])
        try:
            text = self.mount.read(name)
        except OSError as error:
            assert error.errno == errno.ESTALE, self.mount.read(f"{name}.rdd/error")
            return
        rows = [tuple(map(int, line.split("\t"))) for line in text.splitlines()]
        assert len(rows) >= 5 and text.endswith("\n")
        check(rows)
        self.whole_reads += 1

    def walk_away(self, chance):
        with suppress(OSError), open(self.mount.path / "numbers.rdd/take/50000", "rb", 0) as file:
            file.read(100)

    def sample(self, chance):
        process = Path(f"/proc/{self.daemon}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        with suppress(FileNotFoundError, ProcessLookupError):
            self.samples.append({
                "KiB": int(status["RssAnon"].split()[0]),
                "descriptors": len(os.listdir(process / "fd")),
                "threads": int(status["Threads"]),
                "processes": sum(len(children_of(child)) for child in children_of(self.daemon)),
            })


def test_a_busy_mount_stays_right_and_does_not_grow(tmp_path):
    with Mount(tmp_path, "--cache-memory", "8M", "--cache-disk", "32M",
               seconds=SECONDS + 120) as mount:
        soak = Soak(mount)
        soak.append(None)
        soak.edit(random.Random(0))
        mount.script("sums", SUMS)
        duties = [(soak.append, 0.02), (soak.edit, 0.7), (soak.kill, 0.5), (soak.walk_away, 0.2),
                  (soak.sample, 0.5), *[(soak.read, 0)] * 3]
        with ThreadPoolExecutor(len(duties)) as pool:
            running = [pool.submit(soak.repeat, *duty, seed) for seed, duty in enumerate(duties)]
        for duty in running:
            duty.result()
        stats = mount.stats()

    print(f"\n{soak.whole_reads} whole reads, {stats['task_retries']} retries")
    assert soak.whole_reads > SECONDS and int(stats["task_retries"]) > 0

    # The first quarter fills the caches.
    quarter = len(soak.samples) // 4
    for measure in soak.samples[0]:
        early, late = (statistics.median(sample[measure] for sample in samples)
                       for samples in (soak.samples[quarter:2 * quarter], soak.samples[-quarter:]))
        print(f"{measure}: {early:.0f}, then {late:.0f}")
        assert late <= 1.3 * early + 8, measure
