"""Turns the engine's tasks into RDDs, and runs them.

One partition is a Spark job of one task. A shuffle is a job too: its scatters are the map stage,
and the job asks for one extra partition beyond the gathers', to which they send their reports. The
map output stays in Spark, which brings a gather its share, and rebuilds what it loses.
"""

import errno
import glob
import os
import pickle
import secrets
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rddfs import LIBRARY
from rddfs.base import wire
from rddfs.base.channel import EngineError, Setup
from rddfs.base.protocol import Flag, Step, Storage
from rddfs.cluster.application import ARCHIVE, Application
from rddfs.cluster.executor import WorkerSetup
from rddfs.cluster.messages import (Chunk, InputPart, Node, Nodes, Part, Record, Report, Work,
                                    dependencies_of, outcome_of)

_MAX_INLINE_BYTES = 64 << 10
_LEVELS: dict[int, str] = {Storage.MEMORY: "MEMORY_ONLY", Storage.DISK: "DISK_ONLY",
                           Storage.MEMORY_AND_DISK: "MEMORY_AND_DISK"}


class Source:
    """An RDD that later tasks may read, known to the engine by its handle."""

    def __init__(self) -> None:
        self.handle = secrets.randbits(63) + 1
        self.rdd: Any = None
        self.outcome = b""
        self.reports: list[Report] = []
        _sources[self.handle] = self


_sources: weakref.WeakValueDictionary[int, Source] = weakref.WeakValueDictionary()


def _find_source(handle: int) -> Source:
    source = _sources.get(handle)
    if source is None:
        raise EngineError(errno.ESTALE, "the Spark application has been restarted; read it again")
    return source


class _Plan(NamedTuple):
    work: Work
    inputs: list[tuple[Any, int]]  # RDDs, each with the partition that the work reads


def _on_executors(function: str, bind: Callable[..., tuple[Any, ...]]) -> Callable[..., Any]:
    """For mapPartitionsWithIndex: executor.FUNCTION(*bind(index, records)), once it can be found.

    The result and `bind` are pickled by value, so they may use no global of ours.
    """
    archive = ARCHIVE

    def call(index: int, records: Iterator[Any]) -> Any:
        import importlib
        import sys

        library = importlib.import_module("pyspark").SparkFiles.get(archive)
        if library not in sys.path:
            sys.path.append(library)
        try:
            executor = importlib.import_module("rddfs.cluster.executor")
        except ImportError as error:
            raise ImportError(f"executors need the shared libraries of rddfs: {error}") from None
        return getattr(executor, function)(*bind(index, records))

    return call


def _read_modules(import_paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for root in import_paths:
        for path in [root, *glob.glob(os.path.join(glob.escape(root), "**/*.py"), recursive=True)]:
            if os.path.isfile(path) and os.access(path, os.R_OK):
                with open(path, "rb") as file:
                    found[path] = file.read()
    return found


class ScriptRun:
    """What Spark holds for one run of a script. It frees whatever we no longer refer to."""

    def __init__(self, application: Application, setup: Setup) -> None:
        self._pyspark = application.pyspark
        self._context = application.context
        self._worker_setup = self._context.broadcast(
            pickle.dumps(WorkerSetup(setup, LIBRARY, _read_modules(setup.import_paths))))

        self._lock = threading.Lock()  # guards the rest
        self._attachments: list[Any] = []
        self._attached: set[bytes] = set()
        self._sources: list[Source] = []
        self._shuffles: dict[int, Source] = {}  # by step
        self._persisted: dict[Part, Any] = {}
        self._reported: set[bytes] = set()

    def attach(self, digests: Iterable[bytes], fetch: Callable[[bytes], bytes]) -> None:
        """Executors cannot ask the engine, so they are sent all that it has."""
        with self._lock:
            batch = {digest: fetch(digest) for digest in digests if digest not in self._attached}
            if batch:
                self._attachments.append(self._context.broadcast(batch))
                self._attached.update(batch)

    def register_rdd(self, rdd: Any) -> int:
        """Gives the handle for a STEP_REMOTE."""
        source = Source()
        handle = source.handle
        source.rdd = rdd.mapPartitionsWithIndex(
            _on_executors("export", lambda index, records: (handle, index, records)))
        with self._lock:
            self._sources.append(source)
        return handle

    def take_new_reports(self, reports: Iterable[Report]) -> list[Report]:
        """Those whose work has not been counted, nor their output printed, before."""
        with self._lock:
            new_reports = {report.id: report
                           for report in reports if report.id not in self._reported}
            self._reported.update(new_reports)
        return list(new_reports.values())

    def forget(self, nodes: Nodes, is_shuffle: bool, is_stale: bool) -> None:
        """After a failure, which must not be kept in place of a result."""
        with self._lock:
            if is_shuffle:
                self._shuffles.pop(nodes[max(nodes)].step, None)
            for node in nodes.values():
                self._persisted.pop(node.part, None)
                if is_stale:
                    self._shuffles.pop(node.step, None)

    def run_part(self, nodes: Nodes) -> tuple[list[bytes], list[Report]]:
        """The last node's output, in pieces, and the reports, of which its own is the last."""
        with self._lock:
            self._persist(nodes)
            root = nodes[max(nodes)]
            rdd = self._persisted[root.part] if root.level else self._rdd_of(
                [self._plan(nodes, max(nodes))])
        items = [item for _, item in rdd.collect()]
        return ([Chunk(*item).data for item in items if not isinstance(item, bytes)],
                [pickle.loads(item) for item in items if isinstance(item, bytes)])

    def run_shuffle(self, nodes: Nodes) -> Source:
        """Runs the scatters that are the last node's inputs, unless that has been done."""
        root = nodes[max(nodes)]
        with self._lock:
            if root.step in self._shuffles:
                return self._shuffles[root.step]
            shuffle = Source()
            self._persist(nodes)
            plans = [self._plan(nodes, number, shuffle.handle) for number in root.inputs]
            shuffle.rdd = self._rdd_of(plans).partitionBy(root.partitions + 1, int)

        records = self._context.runJob(shuffle.rdd, list, [root.partitions])
        shuffle.reports = [pickle.loads(report) for _, report in records]
        digests = {report.part: report.digest for report in shuffle.reports}
        shuffle.outcome = outcome_of(digests[nodes[number].part] for number in root.inputs)
        with self._lock:
            self._sources.append(shuffle)
            self._shuffles[root.step] = shuffle
        return shuffle

    def _persist(self, nodes: Nodes) -> None:
        """Each partition is an RDD of its own, so that wanting one computes no other."""
        for number, node in nodes.items():
            if node.level and node.part not in self._persisted:
                level = getattr(self._pyspark.StorageLevel, _LEVELS[node.level])
                rdd = self._rdd_of([self._plan(nodes, number)])
                self._persisted[node.part] = rdd.persist(level)

    def _plan(self, nodes: Nodes, root: int, shuffle: int = 0) -> _Plan:
        """Cuts out what one Spark task computes, and makes leaves of what it is brought."""
        chosen: dict[int, Node] = {}
        inputs: dict[Part, tuple[Any, int]] = {}

        def input_part(handle: int, partition: int) -> InputPart:
            source = _find_source(handle)
            inputs[handle, partition] = source.rdd, partition
            return InputPart((handle, partition), source.outcome)

        for number in dependencies_of(nodes, root, lambda node: bool(node.level)):
            node = chosen[number] = nodes[number]
            if node.level and number != root:
                inputs[node.part] = self._persisted[node.part], 0
                chosen[number] = node.stored([InputPart(node.part)])
            elif node.kind == Step.REMOTE:
                chosen[number] = node.stored([input_part(node.option, node.partition)])
            elif node.kind == Step.GATHER and not node.flags & Flag.LOCAL:
                for side in set(node.inputs):
                    (handle,) = wire.unpack(nodes[side].blob or b"")
                    input_parts = {*chosen[side].input_parts, input_part(handle, node.partition)}
                    chosen[side] = nodes[side].stored(input_parts)
        return _Plan(Work(chosen, shuffle), list(inputs.values()))

    def _rdd_of(self, plans: Sequence[_Plan]) -> Any:
        works: Any = [pickle.dumps(plan.work) for plan in plans]
        if sum(map(len, works)) > _MAX_INLINE_BYTES:
            works = self._context.broadcast(works)
        worker_setup, attachments = self._worker_setup, list(self._attachments)

        def bind(index: int, records: Iterator[Record]) -> tuple[Any, ...]:
            import importlib

            mine = getattr(works, "value", works)[index:index + 1]
            attempt = importlib.import_module("pyspark").TaskContext.get().attemptNumber()
            return (pickle.loads(mine[0]) if mine else None, pickle.loads(worker_setup.value),
                    attachments, records, attempt)

        return self._inputs_of(plans).mapPartitionsWithIndex(_on_executors("run", bind))

    def _inputs_of(self, plans: Sequence[_Plan]) -> Any:
        """An RDD with each plan's inputs in its partition, and perhaps more partitions after."""
        rdds = [rdd for rdd, _ in plans[0].inputs] if plans else []
        if all(plan.inputs == [(rdd, index) for rdd in rdds] for index, plan in enumerate(plans)):
            if not rdds:
                return self._empty_rdd(max(len(plans), 1))

            # Spark's union of shuffles into equally many partitions joins them side by side.
            together = self._union(rdds)
            count = together.getNumPartitions()
            if len(plans) > 1 and count == rdds[0].getNumPartitions() <= len(plans) + 1:
                return together
        return self._union([self._one_partition_of(plan.inputs) for plan in plans])

    def _empty_rdd(self, partitions: int) -> Any:
        return self._context.parallelize([], partitions)

    def _union(self, rdds: Sequence[Any]) -> Any:
        return rdds[0] if len(rdds) == 1 else self._context.union(rdds)

    def _one_partition_of(self, inputs: Sequence[tuple[Any, int]]) -> Any:
        """One partition with the records of all of these."""
        picked = [self._prune(rdd, partition) for rdd, partition in inputs] or [self._empty_rdd(1)]
        return picked[0] if len(picked) == 1 else self._union(picked).coalesce(1)

    def _prune(self, rdd: Any, partition: int) -> Any:
        jvm = self._context._jvm
        is_wanted = jvm.PythonUtils.toSeq([partition]).toSet()  # a Scala set is a predicate
        pruned = jvm.org.apache.spark.rdd.PartitionPruningRDD.create(rdd._jrdd.rdd(), is_wanted)
        return self._pyspark.RDD(pruned.toJavaRDD(), self._context, rdd._jrdd_deserializer)


_evaluations: dict[int, ScriptRun] = {}
_evaluations_lock = threading.Lock()


def evaluation_of(number: int, application: Application, setup: Setup) -> ScriptRun:
    with _evaluations_lock:
        if number not in _evaluations:
            _evaluations[number] = ScriptRun(application, setup)
        return _evaluations[number]


def end_evaluations(numbers: Iterable[int]) -> None:
    with _evaluations_lock:
        for number in numbers:
            _evaluations.pop(number, None)
