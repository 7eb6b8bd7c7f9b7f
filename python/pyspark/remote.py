"""With --master: proxies for objects of the real PySpark, which live in the gateway.

Each use of one is a call there (rddfs/cluster/calls.py). An RDD that comes back is a step whose
partitions stay in Spark, so that our operators go on from it on the executors.
"""

import contextlib
import errno
import io
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import cloudpickle

import pyspark
from rddfs.base import channel, protocol
from rddfs.base.protocol import Flag, Message, Source
from rddfs.capture import modules
from rddfs.cluster.connection import Connection
from rddfs.graph import actions, sources, steps
from rddfs.graph.plan import Step
from rddfs.observe import observed

_READING = re.compile(r"DataFrameReader\.(csv|json|load|orc|parquet|text|xml)"
                      r"|SparkContext\.(hadoop|newAPIHadoop|pickle|sequence)File")
_ARITHMETIC = "add and div mod mul or pow sub truediv".split()
_OPERATORS = [*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC),
              *"bool contains eq ge getitem gt invert le len lt ne neg repr str".split()]


class SparkError(Exception):
    """Spark refused a call, or failed to carry it out."""


class Remote:
    def __init__(self, number: int, label: str) -> None:
        self._number = number
        self._label = label

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return attribute(self, f"{self._label}.{name}")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if _READING.fullmatch(self._label):
            watch_input(arguments[0] if arguments else options.get("path", options.get("paths")))
        return call_spark("call", self, arguments, options)

    def __iter__(self) -> Iterator[Any]:
        return iter(call_spark("call", call_spark("getattr", self, "__iter__"), (), {}))

    def __reduce__(self) -> NoReturn:
        raise pickle.PicklingError(f"it refers to a {self._label}, which only the driver can use")


def is_frame(value: object) -> bool:
    """Whether it stands for one of Spark's DataFrames."""
    if isinstance(value, Remote):
        return value._label == "DataFrame"
    return type(value).__name__ == "DataFrame" and hasattr(type(value), "_in_spark")


def attribute(target: object, qualified_name: str) -> Any:
    """CLASS.NAME of a proxy, or of one of our objects' counterpart."""
    value = call_spark("getattr", target, qualified_name.rpartition(".")[2])
    if isinstance(value, Remote) and value._label == "method":
        value._label = qualified_name
    return value


def _forward(name: str) -> Callable[..., Any]:
    return lambda self, *arguments: call_spark("getattr", self, name)(*arguments)


for _name in _OPERATORS:
    setattr(Remote, f"__{_name}__", _forward(f"__{_name}__"))


def watch_input(path: object) -> None:
    """Makes the script depend on the files that Spark is about to read."""
    if isinstance(path, list):
        for each in path:
            watch_input(each)
    elif isinstance(path, str) and pyspark.paths.is_url(path):
        observed.report(observed.Access.UNTRACKED, "Spark reads a URL")
    elif isinstance(path, str):
        local = pyspark.paths.local(path)
        with observed.paused():
            pattern = os.path.join(local, "**") if os.path.isdir(local) else local

        # Whether there is anything to read is for Spark to say.
        with contextlib.suppress(channel.EngineError):
            sources.Files(sources.Options(pattern, Source.WHOLE_BYTES, 1)).partitions


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    def persistent_id(self, value: Any) -> object:
        if hasattr(type(value), "_in_spark"):
            value = value._in_spark()
        if isinstance(value, pyspark.RDD):
            return value.collect(), max(value.getNumPartitions(), 1)
        return value._number if isinstance(value, Remote) else None


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, identity: tuple[Any, ...]) -> object:
        if identity[0] == "object":
            return Remote(*identity[1:])
        handle, partitions = map(int, identity[1:])
        batches = Step(protocol.Step.REMOTE, option=handle, flags=Flag.SEES_INDEX,
                       count=lambda: partitions)
        context = pyspark.SparkContext._active_spark_context
        assert context
        return pyspark.RDD(context, "spark", steps.flat_map(batches, pickle.loads))


def _dump(request: object) -> bytes:
    """Spark cannot import the script's modules, so their functions go by value."""
    own = [sys.modules[name] for name in modules.loaded()]
    output = io.BytesIO()
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(output).dump(request)
    finally:
        for module in own:
            with contextlib.suppress(ValueError):  # a call made while pickling has done it
                cloudpickle.unregister_pickle_by_value(module)
    return output.getvalue()


class _Gateway:
    def __init__(self) -> None:
        (self._evaluation,), descriptor = channel.request_descriptor(Message.CONNECT)
        self._connection = Connection(descriptor)
        self._interrupted = False

        # What the script is given dies with the gateway, and it must then run again.
        observed.report(observed.Access.REQUIRE, f"/proc/{self.exchange(_dump(('pid', ())))}/exe")

    def exchange(self, request: bytes) -> Any:
        name = os.path.basename(sys.argv[0])
        if self._interrupted:
            raise SparkError("an earlier call to Spark was interrupted")
        try:
            answer, printed = self._connection.request(Message.CALL, self._evaluation, name,
                                                       request).fields
        except KeyboardInterrupt:
            self._interrupted = True
            self._connection.close()  # which cancels its jobs
            raise
        sys.stdout.write(printed.decode())
        return _Unpickler(io.BytesIO(answer)).load()


_lock = threading.RLock()
_gateway: _Gateway | None = None


def _connect() -> _Gateway:
    try:
        return _Gateway()
    except ConnectionError:
        return _Gateway()  # That one was on its way out.


def call_spark(operation: str, *arguments: object) -> Any:
    """Does one of the operations of rddfs.cluster.calls.CallHandler."""
    global _gateway
    request = _dump((operation, arguments))
    actions.flush_output()
    with _lock:
        try:
            _gateway = _gateway or _connect()
            return _gateway.exchange(request)
        except ConnectionError:
            raise channel.EngineError(errno.EIO, "the Spark application has ended") from None
        except channel.EngineError as error:
            if error.errno == errno.ENOENT:
                raise AttributeError(error.text) from None
            raise SparkError(error.text) from None
