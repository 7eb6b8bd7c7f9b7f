"""Samples the memory of a tree of processes."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path

INTERVAL_SECONDS = 0.01


def kibibytes(path: str, key: str) -> int:
    found = re.search(rf"^{key}:\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    return int(found[1]) if found else 0


def anonymous_sizes(pid: str) -> Iterator[int]:
    try:
        yield kibibytes(f"/proc/{pid}/status", "RssAnon")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from anonymous_sizes(child)
    except OSError:
        return  # it has just ended


class Peak:
    """Follows a process and its descendants until stop(). Sampling slows them a little.

    Their memory is their anonymous pages, and all growth of the machine's shared memory, which
    holds rddfs's partitions whether or not they are mapped.
    """

    def __init__(self, pid: int) -> None:
        self._pid = str(pid)
        self._most = 0
        self._shared_before = kibibytes("/proc/meminfo", "Shmem")
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        while True:
            shared = max(kibibytes("/proc/meminfo", "Shmem") - self._shared_before, 0)
            self._most = max(self._most, sum(anonymous_sizes(self._pid)) + shared)
            if self._stopped.wait(INTERVAL_SECONDS):
                return

    def stop(self) -> int:
        """Gives the peak in MiB."""
        self._stopped.set()
        self._thread.join()
        return self._most >> 10
