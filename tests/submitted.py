"""One long-lived program under rddfs-submit, which evaluates expressions for the tests."""

import os
import pickle
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SUBMIT = ROOT / os.environ.get("RDDFS_BUILD", "build") / "bin" / "rddfs-submit"

PROGRAM = """
import pickle, sys
from rddfs.base.protocol import Source
from rddfs.graph import sources

def csv_in(partitions, path, **options):
    options = sources.Options(path, Source.CSV, partitions, **options)
    return sc._make("csvFile", sources.Files(options))

while sys.stdin.buffer.peek():
    expression, names = pickle.load(sys.stdin.buffer)
    try:
        answer = True, eval(expression, {"sc": sc, "csv_in": csv_in, **names})
    except Exception as error:
        answer = False, str(error)
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
"""


class Failure(Exception):
    """What the expression raised."""


class Program:
    """Works in `folder`. Expressions see sc, and csv_in(), a csvFile with minPartitions."""

    def __init__(self, root, portable=False):
        self.folder = root / "data"
        self.folder.mkdir()
        self._saved = 0
        (root / "program.py").write_text(PROGRAM)
        self._process = subprocess.Popen(
            [SUBMIT, "--cache-dir", root / "cache", "--workers", "2", root / "program.py"],
            cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            env={**os.environ, **({"RDDFS_PORTABLE": "1"} if portable else {})})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.communicate(timeout=30)
        assert self._process.returncode == 0

    def save(self, contents, suffix=""):
        """Writes a new file and gives its name."""
        self._saved += 1
        name = f"input{self._saved}{suffix}"
        data = contents.encode() if isinstance(contents, str) else contents
        (self.folder / name).write_bytes(data)
        return name

    def __call__(self, expression, **names):
        pickle.dump((expression, names), self._process.stdin)
        self._process.stdin.flush()
        succeeded, value = pickle.load(self._process.stdout)
        if not succeeded:
            raise Failure(value)
        return value
