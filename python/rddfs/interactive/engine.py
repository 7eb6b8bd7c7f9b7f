"""The engine as a child process, and the evaluations that this process drives in it.

A script is one evaluation, which keeps its inputs as it first met them. Here each call of the API
has its own, so it sees the inputs as they are, and Ctrl-C has only to hang up on it.
"""

import contextlib
import errno
import io
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator

from rddfs import LIBRARY, _engine
from rddfs.base import channel, wire
from rddfs.base.channel import Answer, EngineError
from rddfs.base.protocol import Message
from rddfs.capture import environment
from rddfs.graph import plan
from rddfs.interactive import own_pyspark
from rddfs.interactive.resending import Resender

_PROGRAM = os.path.normpath(LIBRARY + "../../bin/rddfs-shell")

# The rest of the library serves one evaluation at a time.
_lock = threading.RLock()
_current: "Evaluation | None" = None
_last_used: "Engine | None" = None

# For what needs the engine outside any call, such as a broadcast's value. The next call ends it.
_between: "Evaluation | None" = None

# Classes and import paths are attached once in a process's life, and every engine needs them.
_shared_attachments: list[bytes] = []


class Engine:
    def __init__(self, options: list[str]) -> None:
        self.attached: set[bytes] = set()  # for plan.attach()
        self.shared_count = 0  # of _shared_attachments that it has
        self.expiry: bytes | None = None  # the last MESSAGE_EXPIRE
        self.stats = ""
        self.warnings: set[str] = set()  # that have been shown
        self.variables = dict(os.environb)
        self.is_closed = False
        self._owner = os.getpid()

        # In a session of its own, it does not get the signals of our terminal or notebook.
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._socket.setblocking(True)
            theirs.setblocking(True)
            self._process = subprocess.Popen(
                [_PROGRAM, f"--serve={theirs.fileno()}", *options, f"--python={sys.executable}"],
                stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=[theirs.fileno()],
                start_new_session=True)
        try:
            with _as_engine_error():
                channel.parse(*_engine.exchange(self._socket.fileno(), None, b"", True))
            with contextlib.closing(Evaluation(self)) as first:
                self.setup = first.begin()
        except BaseException:
            self.close()
            raise

    def begin(self, *descriptors: int) -> None:
        if os.getpid() != self._owner:
            raise EngineError(errno.EPIPE, "a forked process needs a context of its own")
        if self.is_closed:
            raise EngineError(errno.EPIPE, "the context has been closed")
        _engine.exchange(self._socket.fileno(), Message.BEGIN, b"", False, *descriptors)

    def close(self) -> None:
        """Returns once the cache is written."""
        if not self.is_closed and os.getpid() == self._owner:
            self._socket.shutdown(socket.SHUT_RDWR)  # A fork may hold it too.
            self._process.wait()
        self._socket.close()
        self.is_closed = True


@contextlib.contextmanager
def _as_engine_error() -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise EngineError(errno.EPIPE, "the engine has gone") from None


class Evaluation:
    """The engine hears of it only at its first message, so most calls cost nothing."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.resender = Resender()
        self._accumulating: dict[int | None, int] = {}
        self._socket: socket.socket | None = None
        self._account: io.BufferedReader | None = None
        self._is_interrupted = False

    def begin(self) -> channel.Setup:
        self._socket, theirs = socket.socketpair()
        reading, writing = os.pipe()
        self._account = open(reading, "rb")
        with theirs, open(writing, "wb"), _as_engine_error():
            self._socket.setblocking(True)
            theirs.setblocking(True)
            self.engine.begin(theirs.fileno(), writing)
        setup = channel.Setup(channel.parse(*self._exchange(None, b"", True))[1])
        if self.engine.expiry is not None:
            self._exchange(Message.EXPIRE, self.engine.expiry, True)
        return setup

    def _exchange(self, kind: int | None, body: bytes, answered: bool) -> Answer:
        assert self._socket
        if self._is_interrupted:
            raise EngineError(errno.EPIPE, "an earlier request to the engine was interrupted")
        self._is_interrupted = True
        with _as_engine_error():
            answer = _engine.exchange(self._socket.fileno(), kind, body, answered)
        self._is_interrupted = False
        return answer

    def exchange(self, kind: int | None, body: bytes, answered: bool) -> Answer:
        if kind == Message.FORGET and self._is_interrupted:
            return Message.REPLY, b"", []  # Hanging up will do that.
        if kind == Message.EXPIRE:
            self.engine.expiry = body
        if not self._socket:
            self.begin()
        for shared in _shared_attachments[self.engine.shared_count:]:
            self._exchange(Message.ATTACH, shared, False)
            self.engine.shared_count += 1
        return self._exchange(kind, body, answered)

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """Makes it the one that the library talks to."""
        with _lock, own_pyspark.visible():
            outer = _current
            try:
                _switch_to(self)
                yield
            finally:
                _switch_to(outer)

    def close(self) -> None:
        """Returns once its jobs are cancelled. Shows the warnings that are new."""
        if not self._socket or not self._account:
            return
        with self._socket, self._account:
            self._socket.shutdown(socket.SHUT_RDWR)
            account = self._account.read()
        self._socket = None
        if account:
            warnings, self.engine.stats = (os.fsdecode(text) for text in wire.unpack(account))
            if warnings not in self.engine.warnings:
                self.engine.warnings.add(warnings)
                sys.stderr.write(warnings.encode(errors="backslashreplace").decode())


def _switch_to(chosen: Evaluation | None) -> None:
    global _current, _between, _last_used
    ended, _current, _between = _between, chosen, None
    if ended:
        ended.resender.end()
        ended.close()
    if not (evaluation := chosen):
        assert _last_used
        evaluation = _between = Evaluation(_last_used)

    plan.resender, plan.accumulating = evaluation.resender, evaluation._accumulating
    if _last_used is not evaluation.engine:
        _last_used = engine = evaluation.engine
        channel.setup, plan.attached = engine.setup, engine.attached
        environment.mark_start(engine.variables)


@contextlib.contextmanager
def call(engine: Engine) -> Iterator[bool]:
    """One call of the API. True unless it is part of another, whose evaluation it then shares."""
    with _lock:
        if _current and _current.engine is engine:
            yield False
            return
        with contextlib.closing(Evaluation(engine)) as evaluation:
            with evaluation.resumed(), evaluation.resender:
                yield True


def _exchange(kind: int | None, body: bytes, answered: bool) -> Answer:
    with _lock:
        evaluation = _current or _between
        assert evaluation
        return evaluation.exchange(kind, body, answered)


def take_over_channel() -> None:
    channel.exchange = _exchange
    channel.attach_for_good = lambda *fields: _shared_attachments.append(wire.pack(fields))
