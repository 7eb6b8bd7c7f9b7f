"""A worker: exec/worker_task.c runs its tasks, and calls this module around each one."""

import contextlib
import gc
import sys

from rddfs import _engine
from rddfs.base import channel
from rddfs.capture import taint
from rddfs.worker import tasks

# Records die by reference counting, so looking for cycles every 700 allocations is wasted.
_YOUNG_OBJECTS = 20_000
_FRAMES_PER_STEP = 3

_deepest = 0


def main() -> None:
    """Serves tasks until the engine goes."""
    gc.set_threshold(_YOUNG_OBJECTS)
    setup = channel.setup
    _engine.serve(channel.socket, setup.scratch, setup.task_memory, setup.native)


def begin_task(partition: int, partitions: int, attempt: int, depth: int) -> None:
    """`depth` counts the steps whose functions may be running inside one another."""
    global _deepest
    if depth > _deepest:
        sys.setrecursionlimit(sys.getrecursionlimit() + (depth - _deepest) * _FRAMES_PER_STEP)
        _deepest = depth
    tasks.begin(partition, partitions, attempt)


def end_task() -> bool:
    """True if the worker can serve no other script."""
    for stream in sys.stdout, sys.stderr:
        # A function may have closed or replaced it, which is no reason to lose the result.
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    return taint.is_tainted
