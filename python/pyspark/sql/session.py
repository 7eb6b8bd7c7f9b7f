"""SparkSession, as far as it leads to a SparkContext or to the lines of a file."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NoReturn, Self

from pyspark import paths, remote
from pyspark.conf import SparkConf
from pyspark.context import SparkContext
from pyspark.jvm import NeedsSpark, require_spark
from pyspark.rdd import RDD
from pyspark.sql.types import Row
from rddfs.base import channel
from rddfs.graph import steps


def _session_in_spark(conf: SparkConf) -> Any:
    return remote.call_spark("session", conf.getAll())


class _SqlStub:
    """Whatever a subclass does not define is Spark SQL's."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        qualified_name = f"{type(self).__name__}.{name}"
        if not channel.setup.master or not hasattr(type(self), "_in_spark"):
            raise NeedsSpark(qualified_name)
        return remote.attribute(self, qualified_name)


class DataFrame(_SqlStub):
    def __init__(self, rdd: RDD[Row], read_in_spark: Callable[[], Any]) -> None:
        self.rdd = rdd
        self._read_in_spark = functools.cache(read_in_spark)

    def _in_spark(self) -> Any:
        return self._read_in_spark()

    def __getitem__(self, item: object) -> Any:
        require_spark("DataFrame[...]")
        return self._in_spark()[item]

    def __reduce__(self) -> NoReturn:
        raise NeedsSpark("a DataFrame, other than through its .rdd,")


class DataFrameReader(_SqlStub):
    def __init__(self, context: SparkContext, conf: SparkConf) -> None:
        self._context = context
        self._conf = conf

    def _in_spark(self) -> Any:
        return _session_in_spark(self._conf).read

    def text(self, paths: paths.Path | list[str], wholetext: bool = False,
             **options: object) -> Any:
        """Rows with the one field `value`."""
        def read_in_spark() -> Any:
            names = paths if isinstance(paths, list) else os.fsdecode(paths)
            return self._in_spark().text(names, wholetext, **options)

        for name, value in options.items():
            if value is not None:
                require_spark(f"DataFrameReader.text({name}=...)")
                return read_in_spark()
        path = ",".join(paths) if isinstance(paths, list) else paths
        texts: RDD[str] = self._context.textFile(path, 1)
        if wholetext:
            texts = self._context.wholeTextFiles(path, 1).values()
        for step in texts.step.ancestry(lambda step: False):
            step.operator = ""
        rows = steps.map(texts.step, lambda text: Row(value=text))
        return DataFrame(RDD(self._context, "text", rows), read_in_spark)


class SQLContext(_SqlStub):
    """Older programs often make one and never use it."""

    def __init__(self, sparkContext: SparkContext) -> None:
        self._conf = sparkContext.getConf()
        self.read = DataFrameReader(sparkContext, self._conf)

    def _in_spark(self) -> Any:
        return _session_in_spark(self._conf)


class RuntimeConfig:
    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf

    def set(self, key: str, value: object) -> None:
        self._conf.set(key, _as_setting(value))

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._conf.get(key, default)


def _as_setting(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Builder(_SqlStub):
    def __init__(self) -> None:
        self._conf = SparkConf(loadDefaults=False)

    def config(self, key: str | None = None, value: object = None, conf: SparkConf | None = None,
               *, map: Mapping[str, object] | None = None) -> Self:
        settings: dict[str, object] = {**dict(conf.getAll() if conf else ()), **(map or {})}
        if key is not None:
            settings[key] = value
        self._conf.setAll((name, _as_setting(setting)) for name, setting in settings.items())
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        return self.config("spark.sql.catalogImplementation", "hive")

    def getOrCreate(self) -> "SparkSession":
        context = SparkContext(conf=self._conf)
        session = SparkSession.getActiveSession() or SparkSession(context)
        for key, value in self._conf.getAll():
            session.conf.set(key, value)
        return session


class _NewBuilder:
    def __get__(self, session: object, owner: object = None) -> Builder:
        return Builder()


class SparkSession(_SqlStub):
    builder = _NewBuilder()

    _active: ClassVar["SparkSession | None"] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self._conf = sparkContext.getConf()
        self.conf = RuntimeConfig(self._conf)
        self.read = DataFrameReader(sparkContext, self._conf)
        SparkSession._active = self

    def _in_spark(self) -> Any:
        return _session_in_spark(self._conf)

    @property
    def version(self) -> str:
        return self.sparkContext.version

    @classmethod
    def getActiveSession(cls) -> "SparkSession | None":
        return cls._active

    def stop(self) -> None:
        self.sparkContext.stop()
        SparkSession._active = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: Any) -> None:
        self.stop()
