"""After every random change, a mount with a tiny cache agrees with a few lines of plain Python,
and in the end with a new mount."""

import random
import shutil
from collections import Counter

import pytest

from mounted import Mount

STEPS = 45
WORDS = ["ash", "birch", "cedar", "élan", "fir", "gum"]
CHANGES = ["append", "append", "rewrite", "rotate", "remove", "edit", "edit_side", "drop",
           "persist", "remount", "flag", "mark_done", "edit_program", "edit_module", "relink",
           "set_variable"]

# Each is what a function adds to a record, or a script prints, from outside its inputs.
SURROUNDINGS = """import glob, os, subprocess, _words
def look(_=0):
    return "/".join([str(os.path.exists("flag")), str(len(glob.glob("jobs/*/done"))), _words.WORD,
                     os.environ["REGION"], open("current/name").read(),
                     subprocess.check_output(["sh", "program"], text=True)])
"""


class World:
    def __init__(self, mount, seed):
        self.mount, self.random = mount, random.Random(seed)
        self.logs = mount.source / "logs"
        self.logs.mkdir()
        self.append()
        self.edit_side()
        self.edit()
        for job in WORDS:
            (mount.source / "jobs" / job).mkdir(parents=True)
            (mount.source / "jobs" / job / "name").write_text(job)
        self.edit_program()
        self.edit_module()
        self.relink()
        mount.script("seen_early", SURROUNDINGS + "print(look())")
        mount.script("seen_late", SURROUNDINGS + "sc.range(2, numSlices=2).map(look).distinct()")
        mount.script("counts.csv", 'sc.rdd("kept").flatMap(str.split).map(lambda w: (w, 1))'
                                   ".reduceByKey(lambda a, b: a + b, 3).sortByKey()")
        mount.script("marked", 'sc.rdd("kept").map(lambda s: s + open("side").read())')
        mount.script("total", 'print(sc.rdd("kept").map(len).sum())')

    def expected(self):
        lines = [line for path in self.files() for line in path.read_text().splitlines()]
        kept = [line for line in lines if self.word in line]
        counts = Counter(word for line in kept for word in line.split())
        source = self.mount.source
        seen = [(source / "flag").exists(), len(list(source.glob("jobs/*/done"))), self.module_word,
                self.mount.environment["REGION"], self.job, self.program_word]
        return {
            "seen_early": ["/".join(map(str, seen))],
            "seen_late": ["/".join(map(str, seen))],
            "kept": kept,
            "kept.rdd/count": [len(kept)],
            "kept.rdd/take/7": kept[:7],
            "counts.csv": [f"{word},{count}" for word, count in sorted(counts.items())],
            "marked": [line + self.side for line in kept],
            "total": [sum(map(len, kept))],
        }

    def files(self):
        return sorted(self.logs.iterdir())

    def append(self):
        with open(self.logs / f"{self.random.randrange(3)}.log", "a") as log:
            for _ in range(self.random.choice([1, 10, 3000])):
                print(*self.random.choices(WORDS, k=self.random.randrange(5)), file=log)

    def rewrite(self):
        with open(self.random.choice(self.files()), "r+") as log:
            lines = log.readlines()
            self.random.shuffle(lines)
            log.seek(0)
            log.writelines(lines)

    def rotate(self):
        self.random.choice(self.files()).rename(self.logs / f"old-{self.random.randrange(3)}")

    def remove(self):
        if len(self.files()) > 1:
            self.random.choice(self.files()).unlink()

    def edit(self):
        self.word = self.random.choice(WORDS[:3])
        self.mount.script("kept", f'sc.textFile("logs", {self.random.choice([1, 5])})'
                                  f".filter(lambda line: {self.word!r} in line)")

    def edit_side(self):
        self.side = self.random.choice("!?")
        (self.mount.source / "side").write_text(self.side)

    def toggle(self, path):
        if path.exists():
            path.unlink()
        else:
            path.touch()

    def flag(self):
        self.toggle(self.mount.source / "flag")

    def mark_done(self):
        self.toggle(self.mount.source / "jobs" / self.random.choice(WORDS) / "done")

    def edit_program(self):
        self.program_word = self.random.choice(WORDS)
        (self.mount.source / "program").write_text(f"printf {self.program_word}")

    def edit_module(self):
        self.module_word = self.random.choice(WORDS)
        self.mount.script("_words", f"WORD = {self.module_word!r}")

    def relink(self):
        self.job = self.random.choice(WORDS)
        (self.mount.source / "current").unlink(missing_ok=True)
        (self.mount.source / "current").symlink_to(f"jobs/{self.job}")

    def set_variable(self):
        self.mount.environment["REGION"] = self.random.choice(WORDS)
        self.remount()

    def drop(self):
        folder = self.mount.path / self.random.choice(["kept.rdd", "counts.csv.rdd"])
        (folder / "drop").write_text(self.random.choice(["all", "0"]))

    def persist(self):
        level = self.random.choice(["NONE", "MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY"])
        (self.mount.path / "kept.rdd/persist").write_text(level)

    def remount(self):
        self.mount.remount()


@pytest.mark.parametrize("seed, disk", [(1, "300K"), (2, "0")])
def test_every_read_is_current_after_random_changes(tmp_path, seed, disk):
    options = "--cache-memory", "100K", "--cache-disk", disk
    with Mount(tmp_path, *options, environment={"REGION": "north"}) as mount:
        world = World(mount, seed)
        for step in range(STEPS):
            change = world.random.choice(CHANGES)
            getattr(world, change)()

            for name, records in world.random.sample(sorted(world.expected().items()), 3):
                asks_size = world.random.random() < 0.5
                text = (mount.path / name).read_text() if asks_size else mount.read(name)
                assert text == "".join(f"{record}\n" for record in records), (step, change, name)
            assert int(mount.stats()["cache_memory_bytes"]) <= 100 << 10

        shutil.copytree(tmp_path / "ctl", tmp_path / "new/ctl")
        with Mount(tmp_path / "new", source=mount.source, environment=mount.environment) as new:
            for name in world.expected():
                assert mount.read(name) == new.read(name), name
