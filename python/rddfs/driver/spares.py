"""Processes that the zygote has forked ahead, so that a script does not wait for that."""

import contextlib
import os
from _socket import socketpair
from collections.abc import Callable
from typing import NoReturn

from rddfs import _engine
from rddfs.base import wire
from rddfs.base.protocol import Message, Role

_WANTED = 3  # a driver, and its first workers

Become = Callable[[Role, list[int]], NoReturn]


class Spares:
    def __init__(self, engine: int, become: Become) -> None:
        self._engine_socket = engine
        self._become = become
        self._sockets: dict[int, int] = {}  # by pid, the oldest first

    @property
    def pids(self) -> set[int]:
        return set(self._sockets)

    @property
    def are_too_few(self) -> bool:
        return len(self._sockets) < _WANTED

    def fork(self) -> int:
        """For any child of the zygote. It keeps none of the zygote's sockets."""
        pid = os.fork()
        if pid == 0:
            for socket in self._engine_socket, *self._sockets.values():
                os.close(socket)
        return pid

    def fill(self) -> None:
        """Waits until all are warm, since warming them would slow a script that comes at once."""
        all_warm, warming = os.pipe()

        def warm() -> None:
            _engine.prefault()
            os.close(all_warm)
            os.close(warming)

        with contextlib.suppress(OSError):
            while self.are_too_few:
                self.add(warm)
        os.close(warming)
        os.read(all_warm, 1)
        os.close(all_warm)

    def add(self, warm: Callable[[], None] = _engine.start_prefaulting) -> None:
        ours, theirs = socketpair()
        try:
            pid = self.fork()
            if pid == 0:
                ours.close()
                warm()
                self._wait_for_role(theirs.detach())
            self._sockets[pid] = ours.detach()
        finally:
            ours.close()
            theirs.close()

    def take(self, role: Role, descriptors: list[int]) -> int | None:
        """Gives the pid of the one that has the role now, if any is left."""
        while self._sockets:
            pid = next(iter(self._sockets))
            socket = self._sockets.pop(pid)
            try:
                _engine.exchange(socket, Message.SPAWN, wire.pack([role]), False, *descriptors)
                return pid
            except ConnectionError:
                continue  # Someone has killed it.
            finally:
                os.close(socket)
        return None

    def _wait_for_role(self, socket: int) -> NoReturn:
        try:
            _, body, descriptors = _engine.exchange(socket, None, b"", True)
        except ConnectionError:
            os._exit(0)
        _engine.stop_prefaulting()
        os.close(socket)
        self._become(Role(wire.unpack(body)[0]), descriptors)
