"""The zygote's work: forking drivers and workers, and leaving no process behind.

The zygote and each child adopt their orphaned descendants. So whatever a script starts stays below
its own process while that lives, and a child of the zygote that it did not fork is a stray.
"""

import contextlib
import errno
import fcntl
import functools
import io
import os
import resource
import select
import signal
import sys
import time
from typing import NoReturn

from rddfs import _engine
from rddfs.base import channel, wire
from rddfs.base.protocol import Message, Role
from rddfs.driver import driver, rehearsal
from rddfs.driver.spares import Spares
from rddfs.observe import audit, clock, import_finder, observed
from rddfs.worker import errors, worker

_SWEEP_SECONDS = 0.01
_QUIET_SECONDS = 0.06  # before spares are forked, which would hold up a short question
_HIGH_DESCRIPTOR = 200  # out of the way of scripts that dup2() onto small numbers
_MOST_DESCRIPTORS = 1 << 20
_TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGQUIT)


def _children() -> set[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children") as listing:
            return set(map(int, listing.read().split()))
    except FileNotFoundError:  # not every kernel has that file
        return {int(name) for name in os.listdir("/proc") if name.isdigit() and _is_child(name)}


def _is_child(pid: str) -> bool:
    try:
        os.waitid(os.P_PID, int(pid), os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _kill(pid: int) -> None:
    for kill in os.killpg, os.kill:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


class _Spawner:
    def __init__(self, socket: int, keeps_spares: bool) -> None:
        self.socket = socket
        self.wanted: set[int] = set()  # children that the engine has not asked to reap
        self.untidy = False
        self.pid = os.getpid()
        self.spares = Spares(socket, functools.partial(_become, zygote=self.pid))
        self.keeps_spares = keeps_spares
        self.asked_at = -_QUIET_SECONDS

    def send(self, kind: Message, *fields: int | str) -> None:
        _engine.exchange(self.socket, kind, wire.pack(fields), False)

    def is_asked_within(self, seconds: float) -> bool:
        return bool(select.select([self.socket], [], [], seconds)[0])

    def time_to_next_spare(self) -> float | None:
        """The last one is replaced at once, while the driver that took it leaves a core idle."""
        if not self.keeps_spares or not self.spares.are_too_few:
            return None
        return max(self.asked_at + _QUIET_SECONDS - time.monotonic(), 0) if self.spares.pids else 0

    def serve_one(self) -> None:
        while (delay := self.time_to_next_spare()) is not None or self.untidy:
            if self.untidy:
                self.sweep()
            patience = _SWEEP_SECONDS if delay is None else min(delay, _SWEEP_SECONDS)
            if self.is_asked_within(patience):
                break
            if delay == 0:
                self.add_spare()

        kind, body, descriptors = _engine.exchange(self.socket, None, b"", True)
        self.asked_at = time.monotonic()
        if kind == Message.SPAWN:
            self.spawn(Role(wire.unpack(body)[0]), descriptors)
        else:
            self.reap(*wire.unpack(body))

    def add_spare(self) -> None:
        try:
            self.spares.add()
        except OSError:
            self.keeps_spares = False

    def spawn(self, role: Role, descriptors: list[int]) -> None:
        try:
            pid = self.spares.take(role, descriptors) or self.spares.fork()
        except OSError as failure:
            self.send(Message.ERROR, errno.EIO, f"cannot start a process: {failure.strerror}")
        else:
            if pid == 0:
                _become(role, descriptors, self.pid)
            self.wanted.add(pid)
            self.send(Message.REPLY, pid)
        for descriptor in descriptors:
            os.close(descriptor)

    def reap(self, pid: int, answered: int) -> None:
        status = 0
        if pid in self.wanted:
            self.wanted.remove(pid)
            self.untidy = True
            _kill(pid)
            if answered:
                status = os.waitpid(pid, 0)[1]
        if answered:
            self.send(Message.REPLY, status)

    def sweep(self) -> None:
        """Kills unwanted children. Their own arrive as they die, for the next sweep."""
        unwanted = _children() - self.wanted - self.spares.pids
        for pid in unwanted:
            _kill(pid)
            os.waitpid(pid, os.WNOHANG)
        self.untidy = bool(unwanted)

    def end(self) -> NoReturn:
        while children := _children():
            for pid in children:
                _kill(pid)
            for pid in children:
                os.waitpid(pid, 0)
        os._exit(0)


def serve(socket: int, keeps_spares: bool) -> NoReturn:
    """Serves the engine until it goes. Only a driver leaves, by SystemExit.

    Spares are for an engine that runs one script after another."""
    for number in _TERMINAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _engine.adopt_orphans()
    clock.install()
    os.chdir("/")

    # A gather holds a descriptor for each large output of its scatter.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _MOST_DESCRIPTORS), most))

    spawner = _Spawner(socket, keeps_spares)
    if keeps_spares:
        rehearsal.rehearse()
        spawner.spares.fill()
    try:
        spawner.send(Message.REPLY)
        while True:
            spawner.serve_one()
    except ConnectionError:
        spawner.end()


def _standard_stream(descriptor: int, by_line: bool) -> io.TextIOWrapper:
    return open(descriptor, "w" if descriptor else "r", buffering=1 if by_line else -1,
                encoding="utf-8", errors="backslashreplace" if by_line else "surrogateescape",
                closefd=False)


def _move_up(descriptor: int) -> int:
    lowest = min(_HIGH_DESCRIPTOR, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, lowest)
    os.close(descriptor)
    return moved


def _adopt_descriptors(role: Role, descriptors: list[int]) -> int:
    """Installs the standard streams, and gives the socket."""
    socket = _move_up(descriptors[0])
    for number, descriptor in enumerate(descriptors[1:]):
        os.dup2(descriptor, number)
        os.close(descriptor)

    # Workers share their output, so they write whole lines.
    by_line = role == Role.WORKER or bool(os.environ.get("PYTHONUNBUFFERED"))
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = _standard_stream(number, name == "stderr" or (name == "stdout" and by_line))
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    return socket


def _be_observed(socket: int) -> None:
    setup = channel.setup
    import_finder.install()
    if not observed.connect(socket, setup.scratch, [setup.folder, *setup.import_paths]):
        audit.install()


def _become(role: Role, descriptors: list[int], zygote: int) -> NoReturn:
    try:
        _engine.die_with_parent()
        if os.getppid() != zygote:
            os._exit(1)
        _engine.adopt_orphans()
        if role != Role.SUBMITTER:
            os.setpgid(0, 0)
        for number in _TERMINAL_SIGNALS:
            signal.signal(number, signal.SIG_DFL)

        observers = channel.connect(_adopt_descriptors(role, descriptors))
        os.chdir(channel.setup.folder)
        sys.path += channel.setup.import_paths
        if observers:
            _be_observed(_move_up(observers[0]))

        if role == Role.WORKER:
            worker.main()
            os._exit(0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        status = driver.main(role == Role.SUBMITTER)
    except channel.EngineError:
        os._exit(1)  # the engine has gone, or has its own account of this
    except Exception as failure:
        os.write(2, f"rddfs: {errors.describe(failure)}\n".encode())
        os._exit(1)

    # A program ends as under python itself: threads are joined, and open files flushed.
    sys.exit(status)
