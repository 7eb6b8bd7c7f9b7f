"""`make soak`: readers, edits, appends and kills at once, with no wrong byte and no growth."""

import errno
import gzip
import io
import os
import random
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from mounted import Mount

SECONDS = float(os.environ.get("SOAK_SECONDS", 600))
ROTATION_LINES = 120_000
NUMBERS = 'sc.textFile("numbers.log", 4).map(lambda line: (int(line), {edit}))'
SUMS = ('sc.rdd("numbers").map(lambda pair: (pair[0] % 5, (1, pair[0])))'
        ".reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))")

LIVE_LINES = 20_000
END_MARK = -1

# Scripts whose results check_extras() knows. The last two do not fit in the cache together.
EXTRAS = {
    "multiples.py": "import sys\nk = int(sys.argv[1])\nsc.range(4).map(lambda n: n * k)",
    "doubled.rdd.sh": "# each: fixed.txt\nsed 's/.*/&&/'",
    "observed.py": 'import os\nsc.expire(1)\nos.system("wc -l <fixed.txt")',
    "lenient.csv.gz.py": 'sc.jsonFile("mixed.jsonl", on_bad_lines="skip")',
    "counted.py": ("seen = sc.accumulator(0)\nsc.expire(2)\nnumbers = sc.range(40, numSlices=40)\n"
                   "print(numbers.map(lambda n: seen.add(n) or n).distinct().count(), seen.value)"),
    **{f"shared{n}.py": (f"b = sc.broadcast(bytes({n}_000_000))\n"
                         "sc.range(1).map(lambda _: len(b.value))")
       for n in (4, 5)},
}


def check_extras(mount, chance):
    k, n = chance.randrange(10**6), chance.choice((4, 5))
    assert mount.read(f"multiples.rdd/args/{k}").split() == [str(i * k) for i in range(4)]
    assert mount.read("doubled") == "aa\nbb\n"
    assert mount.read("observed") == "2\n"
    assert gzip.decompress((mount.path / "lenient.csv.gz").read_bytes()) == b"n\n1\n"
    assert mount.read("lenient.csv.gz.rdd/rejects").count("\n") == 1
    assert mount.read("counted") == "40 780\n"
    assert mount.read(f"shared{n}") == f"{n}000000\n"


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
        self.live_lines = self.followed_lines = 0
        self.daemon, = children_of(mount.daemon.pid)

    def repeat(self, action, pause, seed):
        chance = random.Random(seed)
        try:
            while time.monotonic() < self.end:
                try:
                    action(chance)
                except OSError as error:
                    # On a slow machine, kill() may hit every attempt at one task.
                    jobs = self.mount.read("sys/jobs")
                    assert error.errno == errno.EIO and "all 4 attempts" in jobs, jobs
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

    def append_live(self, chance):
        log = self.mount.source / "live.log"
        if self.live_lines % LIVE_LINES == 0 and self.live_lines:
            log.rename(log.with_name("live.log.1"))
        with open(log, "a") as file:
            file.write("".join(f"{self.live_lines + n}\n" for n in range(50)))
        self.live_lines += 50

    def follow(self):
        with open(self.mount.path / "live.rdd/follow", "rb", 0) as file:
            for line in io.BufferedReader(file):
                if int(line) == END_MARK:
                    return
                assert int(line) == self.followed_lines
                self.followed_lines += 1

    def edit(self, chance):
        draft = self.mount.path / "ctl/draft"
        draft.write_text(NUMBERS.format(edit=chance.randrange(1000)))
        draft.rename(draft.with_name("numbers.py"))

    def kill(self, chance):
        workers = self.mount.stats()["worker_pids"].split()
        for pid in chance.sample(workers, min(len(workers), 1)):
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

    def dawdle(self, chance):
        descriptor = os.open(self.mount.path / "endless", os.O_RDONLY)  # open() asks for the size
        try:
            os.read(descriptor, 100)
            time.sleep(2)
        finally:
            os.close(descriptor)

    def read_extras(self, chance):
        check_extras(self.mount, chance)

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
        soak.append_live(None)
        mount.script("sums", SUMS)
        mount.script("live", 'sc.textFile("live.log*", live=True).map(int)')
        mount.script("endless", "sc.range(10**12, numSlices=1).map(lambda n: str(n).ljust(9999))")
        (mount.source / "fixed.txt").write_text("a\nb\n")
        (mount.source / "mixed.jsonl").write_text('{"n": 1}\nbad\n')
        for name, text in EXTRAS.items():
            (mount.path / "ctl" / name).write_text(text + "\n")

        duties = [(soak.append, 0.02), (soak.edit, 0.7), (soak.kill, 0.5), (soak.walk_away, 0.2),
                  (soak.append_live, 0.1), (soak.dawdle, 3), (soak.read_extras, 0.1),
                  (soak.sample, 0.5), *[(soak.read, 0)] * 3]
        with ThreadPoolExecutor(len(duties) + 1) as pool:
            running = [pool.submit(soak.repeat, *duty, seed) for seed, duty in enumerate(duties)]
            follower = pool.submit(soak.follow)
            wait(running)
            with open(mount.source / "live.log", "a") as log:
                print(END_MARK, file=log)
        for duty in *running, follower:
            duty.result()
        stats = mount.stats()

    print(f"\n{soak.whole_reads} whole reads, {stats['task_retries']} retries, "
          f"{soak.followed_lines} lines followed")
    assert soak.followed_lines == soak.live_lines
    assert soak.whole_reads > SECONDS and int(stats["task_retries"]) > 0

    # The first quarter fills the caches. Lower quartiles leave out what is only passing through.
    quarter = len(soak.samples) // 4
    for measure in soak.samples[0]:
        early, late = (statistics.quantiles(sample[measure] for sample in samples)[0]
                       for samples in (soak.samples[quarter:2 * quarter], soak.samples[-quarter:]))
        print(f"{measure}: {early:.0f}, then {late:.0f}")
        assert late <= 1.15 * early + 8, measure
