"""SparkContext and RDD, with each call made an evaluation of its own."""

import contextlib
import copy
import functools
import inspect
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import pyspark
from pyspark import StorageLevel
from pyspark.jobs import Jobs
from pyspark.operations import saving
from pyspark.operations.base import T
from pyspark.sql.dataframe import DataFrame
from pyspark.sql.reader import DataFrameReader
from pyspark.sql.writer import DataFrameWriter
from rddfs.base.channel import EngineError
from rddfs.capture import classes, pickler
from rddfs.compiler import source
from rddfs.graph import actions
from rddfs.graph.plan import Step
from rddfs.interactive import engine, resending, typed_source
from rddfs.interactive.engine import Engine, Evaluation

# Another thread calls these while an action runs, so they must not wait their turn.
_AT_ANY_TIME = {"stop", "stats", *vars(Jobs)} - {"runJob", "expire"}
_SPECIAL_CALLS = {"__init__", "__add__", "__arrow_c_stream__"}

_open: list["weakref.ref[Context]"] = []


def _check_contexts(context: "Context", arguments: Iterable[object]) -> None:
    """The other context's paths would be taken to start from this one's folder."""
    for argument in arguments:
        is_of_rdds = type(argument) in (list, tuple) and argument
        for each in argument if is_of_rdds else [argument]:  # type: ignore[attr-defined]
            if not isinstance(each, RDD):
                break
            if each.ctx is not context:
                raise ValueError("these RDDs belong to different contexts")


def _as_call(method: Callable[..., Any], context_of: Callable[[Any], Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, *arguments: object, **options: object) -> Any:
        context = context_of(self)
        _check_contexts(context, [*arguments, *options.values()])
        if method.__name__ == "__arrow_c_stream__":
            self._table = None  # which is of the inputs as they were
        try:
            with engine.call(context._engine):
                return method(self, *arguments, **options)
        except EngineError as error:
            raise error.with_traceback(None)  # It tells the user's own lines.

    return call


def _wrap_calls(cls: type, context_of: Callable[[Any], Any],
                without: Iterable[str] = ("__init__",)) -> None:
    for name in set(dir(cls)) - set(without):
        method = inspect.getattr_static(cls, name)
        if inspect.isfunction(method) and (name in _SPECIAL_CALLS or not name.startswith("_")):
            setattr(cls, name, _as_call(method, context_of))


class RDD(pyspark.RDD[T]):
    ctx: "Context"

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """The level may be an installed PySpark's."""
        if type(storageLevel).__module__ == StorageLevel.__module__:
            storageLevel = StorageLevel(storageLevel.useDisk, storageLevel.useMemory,
                                        storageLevel.useOffHeap, storageLevel.deserialized,
                                        storageLevel.replication)
        return super().persist(storageLevel)

    def isCheckpointed(self) -> bool:
        return self._checkpoint is not None and resending.was_sent(self.step)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T]:
        """Holds one partition at a time, of the inputs as they were at the first."""
        with engine.call(self.ctx._engine) as is_outermost:
            if not is_outermost:
                return super().toLocalIterator(prefetchPartitions)
        return self._read_partitions()

    def _read_partitions(self) -> Iterator[T]:
        with contextlib.closing(Evaluation(self.ctx._engine)) as evaluation:
            with evaluation.resumed(), evaluation.resender:
                self.step.define()
                step = copy.copy(self.step)  # which stays defined
            for partition in range(step.partitions):
                with evaluation.resumed():
                    records = actions.collect(step, [partition])
                yield from records


@functools.cache
def _become_driver() -> None:
    pickler.check_cloudpickle()
    classes.in_driver = saving.writes_files = True
    source.guesses = typed_source.guesses
    engine.take_over_channel()
    resending.watch_imports()
    _wrap_calls(DataFrameReader, lambda reader: reader._context)
    _wrap_calls(DataFrame, lambda frame: frame.rdd.ctx, without=["__init__", "toLocalIterator"])
    _wrap_calls(DataFrameWriter, lambda writer: writer._frame.rdd.ctx)


def _close(closed: Engine, import_paths: list[str]) -> None:
    closed.close()
    for path in import_paths:
        with contextlib.suppress(ValueError):
            sys.path.remove(path)


class Context(pyspark.SparkContext):
    """What rddfs.context() gives. It ends with stop(), its `with` block, or the process."""

    _engine: Engine
    _close: Callable[[], object]

    @classmethod
    def start(cls, options: list[str]) -> "Context":
        """The options are those of rddfs-shell(1)."""
        _become_driver()
        context = object.__new__(cls)
        context._engine = Engine(options)

        # Workers have another working folder, so they get our relative entries in full.
        relative = [os.path.abspath(path) for path in sys.path if not os.path.isabs(path)]
        added = relative + context._engine.setup.import_paths
        sys.path += added
        context._close = weakref.finalize(context, _close, context._engine, added)

        context._start()
        context.__init__()  # type: ignore[misc]
        _open.append(weakref.ref(context))
        pyspark.SparkContext._active_spark_context = context
        return context

    def _make(self, name: str, step: Step) -> RDD[Any]:
        return RDD(self, name, step)

    def stats(self) -> dict[str, int]:
        """The counters of a mount's sys/stats, as they were after the last action."""
        rows = (line.partition(": ") for line in self._engine.stats.splitlines())
        return {key: int(value) for key, _, value in rows if "worker_pids" not in key}

    def stop(self) -> None:
        """Ends the engine, once it has written out its cache."""
        self._close()
        _open[:] = [each for each in _open if each() not in (None, self)]
        pyspark.SparkContext._active_spark_context = _open[-1]() if _open else None


_wrap_calls(RDD, lambda rdd: rdd.ctx, without=["__init__", "toLocalIterator"])
_wrap_calls(Context, lambda context: context, without=_AT_ANY_TIME)
