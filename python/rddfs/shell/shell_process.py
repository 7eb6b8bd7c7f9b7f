"""Runs a shell script in a worker, over blocks of bytes."""

import contextlib
import fcntl
import os
import signal
import subprocess
from collections.abc import Iterator
from typing import IO, NamedTuple

from rddfs import _engine
from rddfs.shell import pipes, shell_status

_PIPE_BYTES = 1 << 19  # lets the evaluation on while the next block is made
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


class Command(NamedTuple):
    interpreter: list[str]
    source: bytes
    path: str | None  # to run it from, in place of a copy of the source
    arguments: list[str]

    def _start(self, descriptor: int, path: str) -> subprocess.Popen[bytes]:
        is_bash = any(os.path.basename(word) == "bash" for word in self.interpreter)
        script = ["-c", shell_status.RUN_WITH_TRAPS, path] if is_bash else [path]
        try:
            return subprocess.Popen([*self.interpreter, *script, *self.arguments], bufsize=0,
                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                    stderr=subprocess.PIPE, pass_fds=[descriptor], process_group=0)
        except OSError as error:
            raise shell_status.ShellFailure(
                f"cannot run {self.interpreter[0]}: {error.strerror}") from None

    def run(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Gives its standard output. However this ends, so does the script's process group."""
        with _in_memory(self.source) as descriptor:
            path = self.path or f"/dev/fd/{descriptor}"
            process = self._start(descriptor, path)
        assert process.stdin and process.stdout
        judge = shell_status.Judge(self.source, path, process.pid)

        with process:
            try:
                _enlarge(process.stdin)
                for pipe, chunk in pipes.exchange(process, blocks):
                    if pipe is process.stdout:
                        yield chunk
                    else:
                        judge.hear(chunk)
                process.wait()
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        judge.conclude(process.returncode)
