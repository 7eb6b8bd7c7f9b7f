"""One end of a socket that carries the messages of base/protocol.h."""

import os
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from rddfs import _engine
from rddfs.base import wire
from rddfs.base.channel import EngineError
from rddfs.base.protocol import Message

HEAD_LIMIT = 64 << 10  # BLOB_HEAD_LIMIT


class Received(NamedTuple):
    kind: Message
    fields: list[Any]
    descriptors: list[int]  # the receiver's to close


class Connection:
    """Any thread may send. Raises ConnectionError once the other end has gone."""

    def __init__(self, socket: int) -> None:
        self.socket = socket
        self._sending = threading.Lock()

    def close(self) -> None:
        os.close(self.socket)

    def send(self, kind: Message, *fields: int | bytes | str,
             descriptors: Iterable[int] = ()) -> None:
        with self._sending:
            _engine.exchange(self.socket, kind, wire.pack(fields), False, *descriptors)

    def receive(self) -> Received:
        kind, body, descriptors = _engine.exchange(self.socket, None, b"", True)
        return Received(Message(kind), wire.unpack(body), descriptors)

    def answer(self) -> Received:
        """The next message, unless that is an error, which is raised."""
        message = self.receive()
        if message.kind == Message.ERROR:
            raise EngineError(message.fields[0], message.fields[1].decode(errors="replace"))
        return message

    def request(self, kind: Message, *fields: int | bytes | str,
                descriptors: Iterable[int] = ()) -> Received:
        self.send(kind, *fields, descriptors=descriptors)
        return self.answer()
