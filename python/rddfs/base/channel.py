"""This process's socket to the engine. Any thread may use it; a process forked later may not."""

import errno
import os
from collections.abc import Callable
from threading import RLock
from typing import Any

from rddfs import _engine
from rddfs.base import wire
from rddfs.base.protocol import Message


class EngineError(Exception):
    """The engine refused a request, or has gone."""

    def __init__(self, code: int, text: str) -> None:
        super().__init__(code, text)
        self.errno = code
        self.text = text

    def __str__(self) -> str:
        return self.text


class Setup:
    """MESSAGE_SETUP."""

    def __init__(self, fields: list[Any]) -> None:
        folder, scratch, task_memory, native, parallelism, master, path_count, *rest = fields
        settings = (os.fsdecode(setting).partition("=") for setting in rest[path_count + 1:])

        self.folder = os.fsdecode(folder)
        self.scratch = os.fsdecode(scratch)
        self.task_memory: int = task_memory
        self.native = bool(native)
        self.parallelism: int = parallelism
        self.master = os.fsdecode(master)  # empty for the built-in engine
        self.import_paths = [os.fsdecode(path) for path in rest[:path_count]]
        self.conf = {key: value for key, _, value in settings}

    def fields(self) -> list[int | str]:
        return [self.folder, self.scratch, self.task_memory, self.native, self.parallelism,
                self.master, len(self.import_paths), *self.import_paths,
                len(self.conf), *map("=".join, self.conf.items())]


Answer = tuple[int, bytes, list[int]]  # a message's type, body and descriptors

setup = Setup([b"", b"", 0, True, 1, b"", 0, 0])  # until there is an engine
socket = -1

_unusable = "this process is not connected to the engine"

_lock = RLock()
acquire, release = _lock.acquire, _lock.release  # for work/daemon_socket.c, which shares the socket


def connect(descriptor: int) -> list[int]:
    """Adopts a socket and reads `setup` from it. Gives the descriptors that came with that."""
    global setup, socket, _unusable
    socket, _unusable = descriptor, ""
    os.register_at_fork(after_in_child=_disconnect_child)
    answer = _exchange(None, b"", True)
    setup = Setup(parse(*answer)[1])
    return answer[2]


def _disconnect_child() -> None:
    global socket, _lock, _unusable
    if socket >= 0:
        os.close(socket)
    socket, _lock = -1, RLock()
    _unusable = "a forked process cannot use RDDs or broadcasts; use them before the fork"


def _exchange(kind: int | None, body: bytes, answered: bool) -> Answer:
    global _unusable
    with _lock:
        if _unusable:
            raise EngineError(errno.EPIPE, _unusable)
        try:
            return _engine.exchange(socket, kind, body, answered)
        except BaseException as failure:
            # An answer may still come, and would be taken for that of the next request.
            _unusable = "an earlier request to the engine was interrupted"
            if isinstance(failure, ConnectionError):
                raise EngineError(errno.EPIPE, "the engine has gone") from None
            raise


def _attach(digest: bytes, data: bytes) -> None:
    send(Message.ATTACH, digest, data)


# A process with several engines replaces these. What it attaches for good, it attaches only once.
exchange: Callable[[int | None, bytes, bool], Answer] = _exchange
attach_for_good: Callable[[bytes, bytes], None] = _attach


def parse(kind: int, body: bytes, *_: object) -> tuple[Message, list[Any]]:
    fields = wire.unpack(body)
    if kind == Message.ERROR:
        raise EngineError(fields[0], fields[1].decode(errors="replace"))
    return Message(kind), fields


def send(kind: Message, *fields: int | bytes | str) -> None:
    """Sends a message that has no answer."""
    exchange(kind, wire.pack(fields), False)


def receive() -> tuple[Message, list[Any]]:
    """Waits for a message."""
    return parse(*exchange(None, b"", True))


def request(kind: Message, *fields: int | bytes | str) -> list[Any]:
    """Sends a message and gives the fields of its reply."""
    return parse(*exchange(kind, wire.pack(fields), True))[1]


def request_descriptor(kind: Message) -> tuple[list[Any], int]:
    """The same for a reply that comes with a descriptor."""
    answer = exchange(kind, b"", True)
    return parse(*answer)[1], answer[2][0]
