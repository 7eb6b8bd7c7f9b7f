"""Streams a partition through another program, a line for each record."""

import itertools
import math
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from typing import IO

from rddfs.shell import output_lines

_BATCH_RECORDS = 1024
_READ_SIZE = 1 << 16
_MOMENT = 0.01  # seconds


def _batches(records: Iterator[object]) -> Iterator[bytes]:
    while batch := list(itertools.islice(records, _BATCH_RECORDS)):
        yield "".join([str(record).rstrip("\n") + "\n" for record in batch]).encode()


def _write_some(sink: IO[bytes], unsent: memoryview, batches: Iterator[bytes]) -> memoryview | None:
    """Gives what is left of the batch, or None when there is no more to send."""
    unsent = unsent or memoryview(next(batches, b""))
    try:
        return unsent[os.write(sink.fileno(), unsent):] if unsent else None
    except BrokenPipeError:
        return None  # The program has read all that it wants, as head does.


def exchange(process: subprocess.Popen[bytes], batches: Iterator[bytes],
             errors: IO[bytes] | None = None) -> Iterator[tuple[object, bytes]]:
    """Feeds a process, and gives each chunk that it writes, with the pipe that it came from.

    An empty chunk of standard output says that no more has come for a moment. All this is in one
    thread, since only the task's own may ask for records.
    """
    sink, output = process.stdin, process.stdout
    assert sink and output
    os.set_blocking(sink.fileno(), False)
    unsent: memoryview | None = memoryview(b"")
    pause_at = math.inf
    with selectors.DefaultSelector() as selector:
        selector.register(sink, selectors.EVENT_WRITE)
        for source in filter(None, (output, errors)):
            selector.register(source, selectors.EVENT_READ)

        while selector.get_map():
            # What the process has left running may hold its other pipes open for good.
            is_ending = output not in selector.get_map()
            has_ended = is_ending and process.poll() is not None
            events = selector.select(_MOMENT if is_ending or pause_at < math.inf else None)
            if has_ended and not events:
                return

            for ready, _ in events:
                if ready.fileobj is sink and unsent is not None:
                    unsent = _write_some(sink, unsent, batches)
                    if unsent is None:
                        selector.unregister(sink)
                        sink.close()
                elif chunk := os.read(ready.fd, _READ_SIZE):
                    if ready.fileobj is output:
                        pause_at = time.monotonic() + _MOMENT
                    yield ready.fileobj, chunk
                else:
                    selector.unregister(ready.fileobj)
            if time.monotonic() >= pause_at:
                pause_at = math.inf
                yield output, b""


def describe_signal(number: int) -> str:
    return f"was killed by signal {number} ({signal.strsignal(number)})"


def run(records: Iterator[object], words: list[str], variables: dict[str, str],
        check: bool) -> Iterator[str]:
    program = shutil.which(words[0], path=variables.get("PATH"))
    with subprocess.Popen(words, bufsize=0, executable=program, env=variables,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            chunks = (chunk for _, chunk in exchange(process, _batches(records)))
            for piece in output_lines.in_whole_lines(chunks):
                yield from piece.decode().split("\n")
        except BaseException:
            process.kill()
            raise
    if process.returncode < 0:
        raise RuntimeError(f"the piped command {words[0]} {describe_signal(-process.returncode)}")
    if check and process.returncode:
        raise RuntimeError(f"the piped command {words[0]} ended with status {process.returncode}")
