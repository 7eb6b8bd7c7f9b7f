"""What Spark's tasks run. They leave the computing to one of our own workers."""

import collections
import copy
import errno
import itertools
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rddfs import _engine
from rddfs.base.channel import EngineError, Setup
from rddfs.base.protocol import Step
from rddfs.capture import modules
from rddfs.cluster.messages import (Chunk, Failure, InputPart, Node, Part, Record, Report, Work,
                                    dependencies_of, outcome_of)
from rddfs.cluster.scratch_file import CHUNK_BYTES, Extent, ScratchFile
from rddfs.cluster.worker_host import WorkerHost, unreachable_path

_MAX_PRINTED_BYTES = 1 << 20
_BATCH_RECORDS = 1024


class WorkerSetup(NamedTuple):
    """What all the tasks of a script have in common."""

    setup: Setup
    library: str  # the gateway's
    modules: dict[str, bytes]  # the files on the setup's import paths


class _Inputs:
    """What Spark has brought to a task."""

    def __init__(self, records: Iterable[Record], blob_file: ScratchFile) -> None:
        self.reports: list[bytes] = []  # of persisted partitions
        self._parts: dict[Part, dict[int, tuple[bytes, Extent]]] = collections.defaultdict(dict)
        for _, item in records:
            if isinstance(item, bytes):
                self.reports.append(item)
                continue
            chunk = Chunk(*item)
            blobs = self._parts[chunk.part]
            if chunk.blob not in blobs:
                blobs[chunk.blob] = chunk.origin, blob_file.reserve(chunk.size)
            blob_file.write(blobs[chunk.blob][1].offset + chunk.offset, chunk.data)

    def blobs(self, input_part: InputPart) -> list[Extent]:
        found = [blob for _, blob in sorted(self._parts[input_part.part].items())]
        if input_part.outcome and input_part.outcome != outcome_of(origin for origin, _ in found):
            raise EngineError(
                errno.ESTALE, "Spark lost a part of a shuffle, and it came out differently when "
                "rebuilt: an input has changed, or the script is not deterministic; read it again")
        return [extent for _, extent in found]


def _local_setup(worker_setup: WorkerSetup, scratch: str) -> Setup:
    """Adds copies of the modules that this machine lacks."""
    setup = copy.copy(worker_setup.setup)
    if not os.access(setup.folder, os.X_OK):
        raise unreachable_path(setup.folder, "there is no such folder, or it may not be entered")

    for path, content in worker_setup.modules.items():
        if not os.path.exists(path):
            os.makedirs(modules.mirrored(os.path.dirname(path), scratch), exist_ok=True)
            with open(modules.mirrored(path, scratch), "wb") as file:
                file.write(content)
    setup.scratch = scratch
    copies = (modules.mirrored(path, scratch) for path in setup.import_paths)
    setup.import_paths = [*setup.import_paths, *filter(os.path.exists, copies)]
    return setup


def _is_scatter(node: Node) -> bool:
    return node.kind == Step.SCATTER


def _compute(work: Work, blobs: dict[int, list[Extent]], host: WorkerHost,
             attempt: int) -> Extent | None:
    """A shuffle within one partition has both sides here, and its scatter is a task of its own."""
    nodes = dict(work.nodes)
    output, root = None, work.root
    for number, node in work.nodes.items():
        if _is_scatter(node) or node is root:
            stage = {each: nodes[each] for each in dependencies_of(nodes, number, _is_scatter)}
            output = host.run(stage, blobs, attempt)
            if output is None:
                break
            nodes[number], blobs[number] = node.stored(), [output]
    return output


def _chunks(key: int, part: Part, blob: int, origin: bytes, size: int,
            pieces: Iterable[bytes]) -> Iterator[Record]:
    """Even an empty blob has one, to show that it is not missing."""
    offset = 0
    for piece in pieces if size else [b""]:
        yield key, tuple(Chunk(part, blob, origin, size, offset, piece))
        offset += len(piece)


def _output_records(work: Work, output: Extent, digest: bytes,
                    blob_file: ScratchFile) -> Iterator[Record]:
    root = work.root
    if not work.shuffle:
        yield from _chunks(0, root.part, 0, digest, output.size, blob_file.read(output))
    elif root.partitions == 1:
        yield from _chunks(0, (work.shuffle, 0), root.partition, digest, output.size,
                           blob_file.read(output))
    else:
        shares = _engine.shuffle_shares(blob_file.descriptor, *output, root.option, root.partitions)
        for gather, share in enumerate(shares):
            pieces = (share[at:at + CHUNK_BYTES] for at in range(0, len(share), CHUNK_BYTES))
            yield from _chunks(gather, (work.shuffle, gather), root.partition, digest, len(share),
                               pieces)


class _Task:
    def __init__(self, work: Work, attachments: Sequence[Any], scratch: str,
                 blob_file: ScratchFile) -> None:
        self.report = Report(work.root.part)
        self._work = work
        self._attachments = attachments
        self._scratch = scratch
        self._blob_file = blob_file

    def _fetch(self, digest: bytes) -> bytes | None:
        batches = (batch.value for batch in reversed(self._attachments))
        return next((batch[digest] for batch in batches if digest in batch), None)

    def _blobs(self, node: Node, inputs: _Inputs) -> list[Extent]:
        if node.blob is not None:
            return [self._blob_file.append([node.blob])]
        return [blob for input_part in node.input_parts for blob in inputs.blobs(input_part)]

    def run(self, worker_setup: WorkerSetup, inputs: _Inputs, attempt: int) -> Extent | None:
        blobs = {number: self._blobs(node, inputs) for number, node in self._work.nodes.items()}
        setup = _local_setup(worker_setup, self._scratch)

        with tempfile.TemporaryFile("a+b", dir=self._scratch) as printed:
            host = WorkerHost(setup, worker_setup.library, printed.fileno(), self._blob_file,
                              self.report, self._fetch)
            try:
                return _compute(self._work, blobs, host, attempt)
            except ConnectionError:
                pass
            finally:
                status = host.close()
                self.report.printed = os.pread(printed.fileno(), _MAX_PRINTED_BYTES, 0)

        if status is None:
            return self.run(worker_setup, inputs, attempt)

        # Unlike a Python exception this may have been bad luck, so Spark is to try again.
        code = os.waitstatus_to_exitcode(status)
        ending = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        raise ChildProcessError(f"an executor's worker {ending}")


def run(work: Work | None, worker_setup: WorkerSetup, attachments: Sequence[Any],
        records: Iterable[Record], attempt: int) -> Iterator[Record]:
    """The chunks of the output, unless it failed, and then the reports. Attachments are broadcasts.

    A failure is a report, since an exception would be retried, and come back inside Java's.
    """
    if work is None:
        return  # the partition of an earlier shuffle's reports

    with tempfile.TemporaryDirectory(prefix="rddfs-", dir=_local_folder()) as scratch, \
            tempfile.TemporaryFile(dir=scratch) as file:
        blob_file = ScratchFile(file.fileno())
        inputs = _Inputs(records, blob_file)
        task = _Task(work, attachments, scratch, blob_file)
        try:
            inputs_succeeded = not any(pickle.loads(report).failure for report in inputs.reports)
            output = task.run(worker_setup, inputs, attempt) if inputs_succeeded else None
        except EngineError as error:
            output, task.report.failure = None, Failure(error.errno, error.text)
        if output is not None:
            yield from _output_records(work, output, task.report.digest, blob_file)

    after_gathers = work.root.partitions if work.shuffle else 0
    for report in *inputs.reports, pickle.dumps(task.report):
        yield after_gathers, report


def _local_folder() -> str | None:
    """Spark empties this when the application ends, even of what a cancelled task left."""
    return os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None


def export(handle: int, partition: int, records: Iterator[Any]) -> Iterator[Record]:
    """Records that Spark made, as a part whose own records are pickled lists of them."""
    batches = iter(lambda: list(itertools.islice(records, _BATCH_RECORDS)), [])
    for number, batch in enumerate(batches):
        blob = _engine.encode([pickle.dumps(batch, pickle.HIGHEST_PROTOCOL)])
        yield from _chunks(0, (handle, partition), number, b"", len(blob), [blob])
