"""The process that holds the real PySpark. To the engine it is a zygote, but of threads."""

import contextlib
import errno
import os
import sys
import threading

from rddfs import ENGINE_SOCKET, LIBRARY
from rddfs.base.channel import EngineError, Setup
from rddfs.base.protocol import Message
from rddfs.cluster import calls, gateway_worker
from rddfs.cluster.application import Application, explain
from rddfs.cluster.connection import Connection

_NO_PID = 0


def _serve_requests(connection: Connection, printed: int, application: Application) -> None:
    setup = Setup(connection.receive().fields)
    handler = calls.CallHandler(application, setup, connection)
    while True:
        kind, fields, _ = connection.receive()
        with application.use():
            try:
                if kind == Message.TASK:
                    gateway_worker.Task(fields, connection, setup, printed).serve(application)
                else:
                    connection.send(Message.REPLY, *handler.call(*fields))
            except EngineError as error:
                connection.send(Message.ERROR, error.errno, error.text.encode(errors="replace"))
            except Exception as error:
                connection.send(Message.ERROR, errno.EIO, explain(error).encode(errors="replace"))


def _serve_worker(descriptors: list[int], application: Application) -> None:
    """Until the engine, or the script that it has handed the socket to, hangs up."""
    socket, _, _, printed = descriptors
    try:
        with contextlib.suppress(ConnectionError):
            _serve_requests(Connection(socket), printed, application)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def main() -> None:
    # Ctrl-C is for the engine, and our group is how we find all that we have started.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    os.set_inheritable(ENGINE_SOCKET, False)
    sys.path.append(os.path.join(LIBRARY, "fallback"))
    sys.stdout = calls.printed

    application = Application()
    engine = Connection(ENGINE_SOCKET)
    try:
        engine.send(Message.HELLO, sys.version)
        engine.send(Message.REPLY)
        while True:
            arguments = engine.receive().descriptors, application
            threading.Thread(target=_serve_worker, args=arguments, daemon=True).start()
            engine.send(Message.REPLY, _NO_PID)
    finally:
        application.exit()
