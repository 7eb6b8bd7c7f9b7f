"""Plays the engine's part for one of our workers, on an executor."""

import errno
import functools
import itertools
import os
import socket
import sys
from collections.abc import Callable, Iterable
from typing import Any

from rddfs import ENGINE_SOCKET, LIBRARY, _engine
from rddfs.base.channel import EngineError, Setup
from rddfs.base.protocol import Flag, Message, Role, Step
from rddfs.cluster.connection import HEAD_LIMIT, Connection, Received
from rddfs.cluster.messages import Failure, Node, Nodes, Report, Split
from rddfs.cluster.scratch_file import Extent, ScratchFile, read_pieces

_BOOT = ("import sys; sys.path.insert(0, sys.argv[1]); "
         "from rddfs.driver import zygote; zygote.main()")
_SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONPATH": ""}


@functools.cache
def _zygote(gateway_library: str) -> Connection:
    """One for each of PySpark's own workers, which it ends with."""
    ours, theirs = socket.socketpair()
    with theirs:
        os.posix_spawn(sys.executable, [sys.executable, "-PBc", _BOOT, LIBRARY],
                       {**os.environ, **_SETTINGS, "RDDFS_DRIVER_LIBRARY": gateway_library},
                       file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), ENGINE_SOCKET)])
    connection = Connection(ours.detach())
    connection.answer()  # its greeting
    connection.answer()  # and that it is ready
    return connection


def unreachable_path(path: str, reason: str | None) -> EngineError:
    return EngineError(
        errno.EIO, f"Spark's executors cannot see {path}: {reason} (on {socket.gethostname()}). "
        "Mount the folder at the same path on every machine, or name the input by a URL.")


def _open_split(split: Split) -> int:
    try:
        descriptor = os.open(split.path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise unreachable_path(split.path, error.strerror) from None
    if _engine.digest(os.pread(descriptor, split.sample_size, 0)) != split.sample:
        os.close(descriptor)
        raise EngineError(errno.ESTALE, f"{split.path} has just been overwritten, or else the "
                          f"executor on {socket.gethostname()} has another file of that name")
    return descriptor


class WorkerHost:
    """Gives tasks to a new worker, and adds what that says to a report."""

    _may_filter = True  # until a worker runs a set-uid program

    def __init__(self, setup: Setup, gateway_library: str, printed: int, blob_file: ScratchFile,
                 report: Report, fetch: Callable[[bytes], bytes | None]) -> None:
        self._setup = setup
        self._blob_file = blob_file
        self._report = report
        self._fetch = fetch
        self._zygote = _zygote(gateway_library)

        ours, theirs = socket.socketpair()
        with theirs, open(os.devnull, "rb") as nothing:
            streams = [theirs.fileno(), nothing.fileno(), printed, printed]
            (self._pid,) = self._zygote.request(Message.SPAWN, Role.WORKER,
                                                descriptors=streams).fields
        self._connection = Connection(ours.detach())
        self._observer, observed = _engine.observe(self._pid, WorkerHost._may_filter)
        self._connection.send(Message.SETUP, *setup.fields(), descriptors=[observed])
        os.close(observed)

    def close(self) -> int | None:
        """Ends the worker, and gives its wait status. None if another has to take its place."""
        needs_restart = _engine.observations(self._observer)[1]
        WorkerHost._may_filter &= not needs_restart
        del self._observer
        self._connection.close()
        (status,) = self._zygote.request(Message.REAP, self._pid, True).fields
        return None if needs_restart else int(status)

    def run(self, nodes: Nodes, blobs: dict[int, list[Extent]], attempt: int) -> Extent | None:
        """Computes the last node. `blobs` has what the leaves read. None if it fails."""
        numbers, in_order = list(nodes), list(nodes.values())
        self._connection.send(Message.TASK, attempt, self._setup.task_memory, False,
                              *_fields(nodes))

        head = b""
        descriptors: list[int] = []
        sizes: list[int] = []
        try:
            while (message := self._connection.receive()).kind not in (Message.DONE, Message.ERROR):
                match message:
                    case Message.OPEN, [position], _:
                        self._on_open(in_order[position], blobs.get(numbers[position], []))
                    case Message.CLOSE, [position, digest, found], _ if any(digest) or found:
                        self._report.splits[in_order[position].part] = digest, found
                    case Message.FETCH, [digest], _:
                        self._on_fetch(digest)
                    case Message.OUTPUT, [more, *sizes, _], opened:
                        head += more
                        descriptors += opened
            if not self._on_end(message, in_order):
                return None
            regions = map(read_pieces, descriptors, (Extent(0, size) for size in sizes if size))
            return self._blob_file.append(itertools.chain([head], *regions))
        finally:
            for descriptor in descriptors:
                os.close(descriptor)

    def _on_open(self, node: Node, blobs: list[Extent]) -> None:
        if node.split is None:
            self._send_blobs(blobs)
            return
        try:
            descriptor = _open_split(node.split)
        except EngineError as error:
            self._connection.send(Message.ERROR, error.errno, error.text)
            return
        self._connection.send(Message.REPLY, *node.split.description, descriptors=[descriptor])
        os.close(descriptor)

    def _send_blobs(self, blobs: list[Extent]) -> None:
        self._connection.send(Message.REPLY, len(blobs))
        for blob in blobs:
            if blob.size <= HEAD_LIMIT:
                self._connection.send(Message.BLOB, b"".join(self._blob_file.read(blob)), 0, 0, 0,
                                      0)
            else:
                self._connection.send(Message.BLOB, b"", 0, 0, *blob,
                                      descriptors=[self._blob_file.descriptor])

    def _on_fetch(self, digest: bytes) -> None:
        data = self._fetch(digest)
        if data is None:
            self._connection.send(Message.ERROR, errno.ENOENT,
                                  "a function, class or broadcast is not part of this run")
        else:
            self._connection.send(Message.REPLY, data)

    def _on_end(self, message: Received, nodes: list[Node]) -> bool:
        report = self._report
        if message.kind == Message.ERROR:
            code, text, *failed_nodes = message.fields
            report.failure = Failure(code, text.decode(errors="replace"),
                                     nodes[failed_nodes[0]].part if failed_nodes else None)
            return False

        report.records, report.digest, _, *rest = message.fields
        input_bytes, native, python, spilt, _, _, *updates = rest
        report.watchlist = _engine.observations(self._observer)[0]
        report.counters.append([input_bytes, native, python, spilt])
        accumulating = (node.part for node in nodes if node.flags & Flag.ACCUMULATES)
        report.updates.update(zip(accumulating, updates))
        return True


def _fields(nodes: Nodes) -> Iterable[Any]:
    positions = {number: position for position, number in enumerate(nodes)}
    yield len(nodes)
    for number, node in nodes.items():
        option = number if node.kind == Step.STORED else node.option
        yield from (node.kind, option, node.flags, node.partition, node.partitions, node.body)
        yield len(node.inputs)
        yield from (positions[each] for each in node.inputs)
