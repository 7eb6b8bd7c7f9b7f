"""Makes the calls that a script addresses to the real PySpark. pyspark/remote.py is the other end.

A call is a pickled (operation, arguments). Data is copied both ways. Spark's own objects stay here,
and cross as persistent ids: ("object", number, type name), or ("rdd", handle, partitions). A
script names an object by its number, and sends an RDD as (records, partitions).
"""

import errno
import importlib
import io
import os
import pickle
import threading
from collections.abc import Iterator
from typing import Any

from rddfs.base.channel import EngineError, Setup
from rddfs.cluster import jobs
from rddfs.cluster.application import Application
from rddfs.cluster.connection import Connection

_SPARK_PACKAGES = ("pyspark", "py4j")


class _ThreadStdout(threading.local):
    """Standard output, apart for each thread, so that show() reaches the script that called it."""

    def __init__(self) -> None:
        self.text = io.StringIO()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.text, name)

    def take(self) -> bytes:
        text, self.text = self.text, io.StringIO()
        return text.getvalue().encode(errors="replace")


printed: Any = _ThreadStdout()


def _is_spark_object(value: object) -> bool:
    """Rows are data."""
    return type(value).__module__.startswith(_SPARK_PACKAGES) and not isinstance(value, tuple)


class CallHandler:
    """One script's calls, and the objects that it may refer to."""

    def __init__(self, application: Application, setup: Setup, connection: Connection) -> None:
        self._application = application
        self._setup = setup
        self._connection = connection
        self._objects: list[object] = []
        self._session: Any = None

    def call(self, evaluation: int, name: bytes, request: bytes) -> tuple[bytes, bytes]:
        self._application.start(self._setup)
        try:
            with self._application.job(os.fsdecode(name), self._connection.socket):
                operation, arguments = self._load(request)
                result = getattr(self, f"_do_{operation}")(*arguments)
                return self._dump(result, evaluation), printed.take()
        except AttributeError as error:
            raise EngineError(errno.ENOENT, str(error)) from None

    def _do_getattr(self, target: object, name: str) -> object:
        return getattr(target, name)

    def _do_call(self, function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        result = function(*arguments, **options)
        return list(result) if isinstance(result, Iterator) else result

    def _do_import(self, module: str, name: str) -> object:
        return getattr(importlib.import_module(module), name)

    def _do_exports(self, module: str) -> list[str]:
        names = vars(importlib.import_module(module))
        return list(names.get("__all__") or (name for name in names if not name.startswith("_")))

    def _do_pid(self) -> int:
        return os.getpid()

    def _do_context(self) -> object:
        return self._application.context

    def _do_session(self, settings: list[tuple[str, str]]) -> object:
        """Each script has its own views and SQL settings."""
        if self._session is None:
            sessions = importlib.import_module("pyspark.sql").SparkSession
            self._session = sessions.builder.getOrCreate().newSession()
        for key, value in settings:
            if self._session.conf.isModifiable(key):
                self._session.conf.set(key, value)
        return self._session

    def _load(self, data: bytes) -> Any:
        objects, context = self._objects, self._application.context

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, identity: int | tuple[list[Any], int]) -> object:
                if isinstance(identity, int):
                    return objects[identity]
                return context.parallelize(*identity)

            def find_class(self, module: str, name: str) -> Any:
                is_row = (module, name) == ("pyspark.sql.types", "make_row")
                return super().find_class(module, "_create_row" if is_row else name)

        return Unpickler(io.BytesIO(data)).load()

    def _identify(self, value: object, evaluation: int) -> tuple[str, int, Any]:
        rdd: Any = value
        if isinstance(value, self._application.pyspark.RDD):
            run = jobs.evaluation_of(evaluation, self._application, self._setup)
            return "rdd", run.register_rdd(rdd), rdd.getNumPartitions()
        self._objects.append(value)
        return "object", len(self._objects) - 1, type(value).__name__

    def _dump(self, result: object, evaluation: int) -> bytes:
        identify = self._identify

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> object:
                is_function = value is result and callable(value) and not isinstance(value, tuple)
                stays_here = is_function or _is_spark_object(value)
                return identify(value, evaluation) if stays_here else None

        output = io.BytesIO()
        Pickler(output, pickle.HIGHEST_PROTOCOL).dump(result)
        return output.getvalue()
