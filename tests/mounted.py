"""A real mount for Python tests: helpers.bash's twin."""

import os
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[1] / os.environ.get("RDDFS_BUILD", "build")


def require_fuse():
    if not (shutil.which("fusermount3") and os.access("/dev/fuse", os.R_OK | os.W_OK)):
        refuse = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        refuse("mounting needs fusermount3 and a /dev/fuse that this user can open")


class Mount:
    """Leaving the `with` unmounts. The daemon must then end well, and must have said nothing."""

    def __init__(self, folder, *options, source=None, environment=None, seconds=240):
        self.folder = Path(folder)
        self.source, self.path = source or self.folder / "source", self.folder / "mnt"
        self.source.mkdir(parents=True, exist_ok=True)
        self.path.mkdir(parents=True)
        self.environment = {**os.environ, **(environment or {})}
        self.seconds = seconds
        self.command = [
            "timeout", "--foreground", "-s", "KILL", str(seconds), BUILD / "bin/rddfs", "-f",
            "--ctl", self.folder / "ctl", "--cache-dir", self.folder / "cache",
            *shlex.split(os.environ.get("RDDFS_TEST_OPTIONS", "")), *options,
            self.source, self.path]

    def __enter__(self):
        require_fuse()
        self.deadline = time.monotonic() + self.seconds
        with open(self.folder / "daemon.log", "w") as log:
            self.daemon = subprocess.Popen(self.command, env=self.environment,
                                           stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while not self.path.is_mount():
            assert self.daemon.poll() is None, (self.folder / "daemon.log").read_text()
            time.sleep(0.005)
        return self

    def __exit__(self, *exception):
        unmounting = subprocess.run(["fusermount3", "-uz", self.path])
        assert time.monotonic() < self.deadline, f"the daemon was killed after {self.seconds} s"
        assert (self.daemon.wait(30), (self.folder / "daemon.log").read_text()) == (0, "")
        unmounting.check_returncode()

    def remount(self):
        self.__exit__()
        self.__enter__()

    def script(self, name, text):
        (self.path / "ctl" / f"{name}.py").write_text(text)

    def stats(self):
        lines = (self.path / "sys/stats").read_text().splitlines()
        return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}

    def read(self, name):
        """As a program that never asks for the size would."""
        descriptor = os.open(self.path / name, os.O_RDONLY)
        try:
            return b"".join(iter(lambda: os.read(descriptor, 1 << 16), b"")).decode()
        finally:
            os.close(descriptor)
