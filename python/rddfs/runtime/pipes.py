"""Streams a partition through another program, a line for each record."""

import itertools
import os
import selectors
import shutil
import signal
import subprocess
from collections.abc import Iterator
from typing import IO

_BATCH_RECORDS = 1024
_READ_SIZE = 1 << 16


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


def _exchange(batches: Iterator[bytes], sink: IO[bytes], source: IO[bytes]) -> Iterator[bytes]:
    """Writes and reads in one thread, since only the task's own may ask for records."""
    os.set_blocking(sink.fileno(), False)
    unsent: memoryview | None = memoryview(b"")
    with selectors.DefaultSelector() as selector:
        selector.register(sink, selectors.EVENT_WRITE)
        selector.register(source, selectors.EVENT_READ)
        while selector.get_map():
            for ready, _ in selector.select():
                if ready.fileobj is sink and unsent is not None:
                    unsent = _write_some(sink, unsent, batches)
                    if unsent is None:
                        selector.unregister(sink)
                        sink.close()
                elif chunk := os.read(source.fileno(), _READ_SIZE):
                    yield chunk
                else:
                    selector.unregister(source)


def _lines(chunks: Iterator[bytes]) -> Iterator[str]:
    unfinished: list[bytes] = []
    for chunk in chunks:
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield from b"".join([*unfinished, whole]).decode().split("\n")
            unfinished.clear()
        unfinished.append(rest)
    if any(unfinished):
        yield b"".join(unfinished).decode()


def describe_signal(number: int) -> str:
    return f"was killed by signal {number} ({signal.strsignal(number)})"


def run(records: Iterator[object], words: list[str], variables: dict[str, str],
        check: bool) -> Iterator[str]:
    program = shutil.which(words[0], path=variables.get("PATH"))
    with subprocess.Popen(words, bufsize=0, executable=program, env=variables,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        try:
            yield from _lines(_exchange(_batches(records), process.stdin, process.stdout))
        except BaseException:
            process.kill()
            raise
    if process.returncode < 0:
        raise RuntimeError(f"the piped command {words[0]} {describe_signal(-process.returncode)}")
    if check and process.returncode:
        raise RuntimeError(f"the piped command {words[0]} ended with status {process.returncode}")
