"""Runs a shell script in a worker, over blocks of bytes."""

import contextlib
import fcntl
import os
import signal
import subprocess
from collections.abc import Iterator
from typing import IO, NamedTuple

from rddfs import _engine
from rddfs.observe import observed
from rddfs.shell import pipes, shell_status

_PIPE_BYTES = 1 << 19  # lets the script go on while the next block is made
_HIGH_DESCRIPTOR = 100  # out of the way of the script's own redirections


@contextlib.contextmanager
def _in_memory(source: bytes) -> Iterator[int]:
    """The file in ctl/ may hold a later version by now."""
    with open(_engine.memory_file(), "wb") as file:
        file.write(source)
        descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
    try:
        os.lseek(descriptor, 0, os.SEEK_SET)
        yield descriptor
    finally:
        os.close(descriptor)


def _enlarge(pipe: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # past the user's quota
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def _environment() -> dict[bytes, bytes]:
    """The mount's. In the C locale, Python has given itself another."""
    variables = dict(os.environb)
    if variables.get(b"LC_CTYPE", b"").lower() in (b"c.utf-8", b"c.utf8"):
        with open("/proc/self/environ", "rb") as file:
            first = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0"))
        variables[b"LC_CTYPE"] = first.get(b"LC_CTYPE", b"")
        if not variables[b"LC_CTYPE"]:
            del variables[b"LC_CTYPE"]
    return variables


class Command(NamedTuple):
    interpreter: list[str]
    source: bytes
    path: str | None  # to run it from, in place of a copy of the source
    arguments: list[str]

    def _start(self, path: str, descriptor: int, errors: int) -> subprocess.Popen[bytes]:
        """Has bash read our traps as it starts, which leaves the script a script like any other."""
        variables = _environment()
        is_bash = any(os.path.basename(word) == "bash" for word in self.interpreter)
        with _in_memory(shell_status.start_up_file(variables.get(b"BASH_ENV"))) as traps:
            if is_bash:
                variables[b"BASH_ENV"] = b"/dev/fd/%d" % traps
            observed.follow_next_child(errors)
            try:
                return subprocess.Popen([*self.interpreter, path, *self.arguments], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=errors, env=variables, pass_fds=[descriptor, traps],
                                        process_group=0)
            except OSError as error:
                raise shell_status.ShellFailure(
                    f"cannot run {self.interpreter[0]}: {error.strerror}") from None

    def _report_clock(self) -> None:
        if any(_engine.reads_clock(os.path.basename(word), self.source)
               for word in self.interpreter):
            observed.report(observed.Access.UNTRACKED, "the script reads the clock")

    def run(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Gives its standard output. However this ends, so does the script's process group."""
        self._report_clock()
        reading, writing = os.pipe()
        with open(reading, "rb", buffering=0) as errors:
            with open(writing, "wb"), _in_memory(self.source) as descriptor:
                path = self.path or f"/dev/fd/{descriptor}"
                process = self._start(path, descriptor, writing)
            assert process.stdin and process.stdout
            judge = shell_status.Judge(self.source, path, process.pid)

            with process:
                try:
                    _enlarge(process.stdin)
                    for pipe, chunk in pipes.exchange(process, blocks, errors):
                        if pipe is process.stdout:
                            yield chunk
                        else:
                            judge.hear(chunk)
                    process.wait()
                finally:
                    errors.close()  # A tracer that waits to write would keep the shell from ending.
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
        judge.conclude(process.returncode)
