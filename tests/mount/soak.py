"""`make soak`: readers, edits, appends and kills at once, with no wrong byte and no growth."""

import errno
import gzip
import io
import os
import random
import shutil
import signal
import statistics
import subprocess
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
ROTATIONS = "olddir", "create", "nocreate", "copytruncate", "compress", "late writer"
TABLE = """bad = set(sc.textFile("bad").collect())
sc.textFile("current/edited.log").filter(lambda line: line not in bad)"""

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


def opened(mount, name):
    return open(mount.path / f"{name}.rdd/follow", "rb", 0)


class Soak:
    def __init__(self, mount):
        self.mount, self.end = mount, time.monotonic() + SECONDS
        self.log = mount.source / "numbers.log"
        self.lines, self.whole_reads, self.samples = ROTATION_LINES, 0, []
        self.live_lines = self.followed_lines = self.alone_lines = self.rotations = 0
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

    def follow(self, file):
        with file:
            for line in io.BufferedReader(file):
                if int(line) == END_MARK:
                    return
                assert int(line) == self.followed_lines
                self.followed_lines += 1

    def rotate(self, chance):
        """A log that is followed by its name alone, and rotated in every way."""
        log, way = self.mount.source / "alone.log", ROTATIONS[self.rotations % len(ROTATIONS)]
        self.rotations += 1
        folder = log.parent / "old" if way == "olddir" else log.parent
        rotated = folder / f"alone.log-{2 * 10**9 + self.rotations}"

        def write(file):
            count = chance.randrange(1, 500)
            file.write("".join(f"{self.alone_lines + n}\n" for n in range(count)))
            file.flush()
            self.alone_lines += count

        with open(log, "a") as file:
            write(file)
            if way == "copytruncate":
                shutil.copyfile(log, rotated)
                file.truncate(0)
            else:
                log.rename(rotated)
            if way == "late writer":
                time.sleep(0.05)
                write(file)
        if way == "compress":
            Path(f"{rotated}.gz").write_bytes(gzip.compress(rotated.read_bytes()))
            rotated.unlink()
        if way != "nocreate":
            log.touch()
        for old in sorted(log.parent.glob("**/alone.log-*"), key=lambda path: path.name)[:-100]:
            old.unlink()

    def follow_alone(self, file):
        with file:
            for expected, line in enumerate(io.BufferedReader(file)):
                if int(line) == END_MARK:
                    return expected
                assert int(line) == expected

    def rewrite(self, chance):
        """Edits a followed file or its lookup table, or points the link on the way elsewhere."""
        source = self.mount.source
        lines = ["kept", *(f"line {n}" for n in range(10) if chance.random() < 0.7)]
        folder = source / chance.choice(["one", "two"])
        (source / "draft").write_text("".join(f"{line}\n" for line in lines))
        (source / "draft").rename(folder / "edited.log")
        (source / "draft").symlink_to(folder.name)
        (source / "draft").rename(source / "current")
        (source / "draft").write_text(f"line 0\nline {chance.randrange(10)}")
        (source / "draft").rename(source / "bad")

    def follow_edits(self, file):
        """Gives what has been printed since the last form feed."""
        result = []
        with file:
            for line in io.BufferedReader(file):
                result = [] if line == b"\f\n" else [*result, line.decode()]
                assert len(set(result)) == len(result) and "line 0\n" not in result
                if line == b"end\n":
                    return "".join(result)

    def read_folder(self, chance):
        """Equal logs of three days, with a link to the newest and a link that dangles."""
        assert self.mount.read("days").split() == ["b.log.10", "b.log.2", "b.log"]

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
        for folder in "old", "one", "two", "days":
            (mount.source / folder).mkdir()
        (mount.source / "alone.log").touch()
        soak.rewrite(random.Random(0))
        for age, name in enumerate(["b.log", "b.log.2", "b.log.10"]):
            (mount.source / "days" / name).write_text("failed\n")
            os.utime(mount.source / "days" / name, (0, time.time() - 86400 * age))
        (mount.source / "days/current").symlink_to("b.log")
        (mount.source / "days/gone").symlink_to("nowhere")
        mount.script("alone", 'sc.textFile("alone.log")')
        mount.script("edited", TABLE)
        mount.script("days", 'sc.textFile("days", live=True, with_path=True).keys()'
                             '.map(lambda path: path.split("/")[-1])')
        mount.script("endless", "sc.range(10**12, numSlices=1).map(lambda n: str(n).ljust(9999))")
        (mount.source / "fixed.txt").write_text("a\nb\n")
        (mount.source / "mixed.jsonl").write_text('{"n": 1}\nbad\n')
        for name, text in EXTRAS.items():
            (mount.path / "ctl" / name).write_text(text + "\n")

        duties = [(soak.append, 0.02), (soak.edit, 0.7), (soak.kill, 0.5), (soak.walk_away, 0.2),
                  (soak.append_live, 0.1), (soak.dawdle, 3), (soak.read_extras, 0.1),
                  (soak.rotate, 0.4), (soak.rewrite, 0.6), (soak.read_folder, 1),
                  (soak.sample, 0.5), *[(soak.read, 0)] * 3]
        watcher = subprocess.Popen(["inotifywait", "-qme", "modify", mount.path / "sums"],
                                   stdout=subprocess.PIPE)
        with ThreadPoolExecutor(len(duties) + 4) as pool:
            events = pool.submit(lambda: sum(1 for _ in watcher.stdout))
            followers = [pool.submit(follow, opened(mount, name)) for follow, name in (
                (soak.follow, "live"), (soak.follow_alone, "alone"), (soak.follow_edits, "edited"))]
            running = [pool.submit(soak.repeat, *duty, seed) for seed, duty in enumerate(duties)]
            wait(running)
            watcher.terminate()
            for name, mark in ("live", END_MARK), ("alone", END_MARK), ("current/edited", "end"):
                with open(mount.source / f"{name}.log", "a") as log:
                    print(mark, file=log)
        for duty in *running, *followers:
            duty.result()
        assert followers[1].result() == soak.alone_lines
        assert followers[2].result() == mount.read("edited")
        assert watcher.wait() and events.result() > 1
        stats = mount.stats()

    print(f"\n{soak.whole_reads} whole reads, {stats['task_retries']} retries, "
          f"{soak.followed_lines} lines followed, and {soak.alone_lines} through {soak.rotations} "
          f"rotations; {events.result()} events")
    assert soak.followed_lines == soak.live_lines
    assert soak.whole_reads > SECONDS and int(stats["task_retries"]) > 0

    # The first quarter fills the caches. Lower quartiles leave out what is only passing through.
    quarter = len(soak.samples) // 4
    for measure in soak.samples[0]:
        early, late = (statistics.quantiles(sample[measure] for sample in samples)[0]
                       for samples in (soak.samples[quarter:2 * quarter], soak.samples[-quarter:]))
        print(f"{measure}: {early:.0f}, then {late:.0f}")
        assert late <= 1.15 * early + 8, measure
