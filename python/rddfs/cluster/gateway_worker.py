"""A worker, as far as the engine can tell: takes a task, has Spark compute it, and answers."""

import errno
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rddfs import _engine
from rddfs.base import wire
from rddfs.base.channel import EngineError, Setup
from rddfs.base.protocol import Flag, Message, Step
from rddfs.cluster import jobs
from rddfs.cluster.application import Application
from rddfs.cluster.connection import HEAD_LIMIT, Connection
from rddfs.cluster.messages import SAMPLE_BYTES, Node, Report, Split
from rddfs.cluster.scratch_file import Extent, read_pieces

_COUNTERS = 4  # of MESSAGE_DONE
_STAMP_FIELDS = 5  # of each path in an encoded watchlist
_STAMP_CONTENT = 1


def _take_list(fields: Iterator[Any]) -> list[Any]:
    return list(itertools.islice(fields, next(fields)))


def _take_node(fields: Iterator[Any]) -> Node:
    kind, option, flags, partition, partitions, body = itertools.islice(fields, 6)
    return Node(kind, option, flags, partition, partitions, body, _take_list(fields))


def _watchlist_of(reports: Iterable[Report], folder: str) -> bytes:
    """All that executors read in the shared folder. Elsewhere, what is the same on this machine."""
    stamps: dict[tuple[int, bytes, bytes], list[Any]] = {}
    contents: dict[bytes, bytes] = {}
    shared = os.path.join(os.fsencode(folder), b"")
    for watchlist in dict.fromkeys(report.watchlist for report in reports):
        fields = wire.unpack(watchlist)
        for start in range(0, len(fields), _STAMP_FIELDS):
            kind, path, state, *_ = stamp = fields[start:start + _STAMP_FIELDS]
            is_shared = (path + b"/").startswith(shared)
            if is_shared and kind == _STAMP_CONTENT and contents.setdefault(path, state) != state:
                raise EngineError(errno.ESTALE, f"{os.fsdecode(path)} was not the same for "
                                  "all of Spark's tasks; read it again")
            if (kind, path, state) not in stamps and (is_shared
                                                      or _engine.is_current(wire.pack(stamp))):
                stamps[kind, path, state] = stamp
    return b"".join(map(wire.pack, stamps.values()))


class Task:
    """One MESSAGE_TASK."""

    def __init__(self, message: Sequence[Any], connection: Connection, setup: Setup,
                 printed: int) -> None:
        self._connection = connection
        self._setup = setup
        self._printed = printed

        fields = iter(message)
        _, self._task_memory, _ = itertools.islice(fields, 3)
        self._nodes = {number: _take_node(fields) for number in range(next(fields))}
        for node in self._nodes.values():
            node.step, node.level = itertools.islice(fields, 2)
        self._is_shuffle, self._evaluation, self._name = itertools.islice(fields, 3)
        jobs.end_evaluations(_take_list(fields))
        self._attachments = list(fields)

    def serve(self, application: Application) -> None:
        """Raises EngineError for a failure that no node is to blame for."""
        application.start(self._setup)
        for number, node in self._nodes.items():
            if node.kind in (Step.FILES, Step.LITERAL, Step.STORED):
                self._open(number, node)

        def send_concurrency() -> None:
            self._connection.send(Message.CONCURRENCY, application.concurrency())

        with application.job(os.fsdecode(self._name), self._connection.socket, send_concurrency):
            send_concurrency()
            evaluation = jobs.evaluation_of(self._evaluation, application, self._setup)
            evaluation.attach(self._attachments, self._fetch)
            output, digest, reports = self._run(evaluation)
        self._answer(evaluation, output, digest, reports)

    def _fetch(self, digest: bytes) -> bytes:
        return bytes(self._connection.request(Message.FETCH, digest).fields[0])

    def _open(self, number: int, node: Node) -> None:
        _, fields, descriptors = self._connection.request(Message.OPEN, number)
        if node.kind == Step.FILES:
            with open(descriptors[0], "rb", buffering=0) as file:
                sample = os.pread(file.fileno(), SAMPLE_BYTES, 0)
                path = os.readlink(f"/proc/self/fd/{file.fileno()}")  # it may have been renamed
            node.split = Split(fields, path, _engine.digest(sample), len(sample))
            return

        _, (head, *regions), descriptors = self._connection.answer()
        extents = [Extent(*region) for region in zip(regions[::2], regions[1::2]) if region[1]]
        node.blob = b"".join(itertools.chain([head], *map(read_pieces, descriptors, extents)))
        for descriptor in descriptors:
            os.close(descriptor)

    def _run(self, evaluation: jobs.ScriptRun) -> tuple[list[bytes], bytes, list[Report]]:
        if self._is_shuffle:
            shuffle = evaluation.run_shuffle(self._nodes)
            return [wire.pack([shuffle.handle])], shuffle.outcome, shuffle.reports
        output, reports = evaluation.run_part(self._nodes)
        return output, reports[-1].digest, reports

    def _answer(self, evaluation: jobs.ScriptRun, output: list[bytes], digest: bytes,
                reports: list[Report]) -> None:
        new_reports = evaluation.take_new_reports(reports)
        with open(self._printed, "wb", closefd=False) as printed:
            printed.writelines(report.printed for report in new_reports)

        failure = next((report.failure for report in reports if report.failure), None)
        if failure:
            evaluation.forget(self._nodes, self._is_shuffle, failure.errno == errno.ESTALE)
            failed_nodes = [number for number, node in self._nodes.items()
                            if node.part == failure.failed_part]
            self._connection.send(Message.ERROR, failure.errno, failure.text, *failed_nodes[:1])
            return

        self._close_splits(reports)
        watchlist = _watchlist_of(reports, self._setup.folder)
        self._send_output(b"".join(output))
        counters = [each for report in new_reports for each in report.counters] or [[0] * _COUNTERS]
        updates = self._updates(reports)
        self._connection.send(Message.DONE, reports[-1].records if reports else 0, digest, False,
                              *map(sum, zip(*counters)), watchlist, len(updates), *updates)

    def _close_splits(self, reports: list[Report]) -> None:
        """The engine itself checks those that were not read to their end."""
        splits = {part: read for report in reports for part, read in report.splits.items()}
        for number, node in self._nodes.items():
            if node.split and node.part in splits:
                self._connection.send(Message.CLOSE, number, *splits[node.part])

    def _updates(self, reports: list[Report]) -> list[bytes]:
        found = {part: update for report in reports for part, update in report.updates.items()}

        # A shuffle's root is no partition, though it bears the number of the first.
        return [found.pop(node.part, b"") for node in self._nodes.values()
                if node.flags & Flag.ACCUMULATES]

    def _send_output(self, output: bytes) -> None:
        whole, in_memory = memoryview(output), max(self._task_memory, HEAD_LIMIT)
        regions = whole[HEAD_LIMIT:in_memory], whole[in_memory:]
        try:
            with open(_engine.memory_file(), "wb") as memory, \
                    tempfile.TemporaryFile(dir=self._setup.scratch) as disk:
                for file, region in zip((memory, disk), regions):
                    file.write(region)
                    file.flush()
                used = [file.fileno() for file in (memory, disk) if file.tell()]
                self._connection.send(Message.OUTPUT, output[:HEAD_LIMIT], *map(len, regions), 0,
                                      descriptors=used)
        except ConnectionError:
            raise
        except OSError as error:
            raise EngineError(error.errno, f"cannot keep a partition in {self._setup.scratch}: "
                              f"{error.strerror}") from None
