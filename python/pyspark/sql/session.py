"""SparkSession. Its DataFrames are the built-in engine's, or with --master Spark's own."""

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NoReturn, Self

from pyspark import paths, remote
from pyspark.conf import SparkConf
from pyspark.context import SparkContext
from pyspark.jvm import NeedsSpark
from pyspark.rdd import RDD
from pyspark.sql.stub import SqlStub
from pyspark.sql.text_rows import text_rows
from pyspark.sql.types import Row
from rddfs.base import channel


class DataFrame(SqlStub):
    """With --master, the lines of files, which go to Spark only for more than their .rdd."""

    def __init__(self, rdd: RDD[Row], read_in_spark: Callable[[], Any]) -> None:
        self.rdd = rdd
        self._read_in_spark = functools.cache(read_in_spark)

    def _in_spark(self) -> Any:
        return self._read_in_spark()

    def __getitem__(self, item: object) -> Any:
        return self._in_spark()[item]

    def __reduce__(self) -> NoReturn:
        raise NeedsSpark("a DataFrame, other than through its .rdd,")


class DataFrameReader(SqlStub):
    """With --master."""

    def __init__(self, session: "_Session") -> None:
        self._session = session

    def _in_spark(self) -> Any:
        return self._session._in_spark().read

    def text(self, paths: paths.Path | list[str], wholetext: bool = False,
             **options: object) -> Any:
        def read_in_spark() -> Any:
            names = paths if isinstance(paths, list) else os.fsdecode(paths)
            return self._in_spark().text(names, wholetext, **options)

        if any(value is not None for value in options.values()):
            return read_in_spark()
        return DataFrame(text_rows(self._session._sc, paths, wholetext), read_in_spark)


class _Session(SqlStub):
    def __init__(self, sparkContext: SparkContext) -> None:
        self._sc = sparkContext
        self._conf = sparkContext.getConf()

    def _in_spark(self) -> Any:
        return remote.call_spark("session", self._conf.getAll())

    @property
    def read(self) -> Any:
        if channel.setup.master:
            return DataFrameReader(self)
        from pyspark.sql import reader  # Seldom needed.

        return reader.DataFrameReader(self._sc)

    def createDataFrame(self, data: Any, schema: Any = None, samplingRatio: float | None = None,
                        verifySchema: bool = True) -> Any:
        if channel.setup.master:
            return self._in_spark().createDataFrame(data, schema, samplingRatio, verifySchema)
        from pyspark.sql import dataframe

        return dataframe.create(self._sc, data, schema, samplingRatio)


class SQLContext(_Session):
    """What older programs have in place of a SparkSession."""


class RuntimeConfig:
    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf

    def set(self, key: str, value: object) -> None:
        self._conf.set(key, _as_setting(value))

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._conf.get(key, default)


def _as_setting(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Builder(SqlStub):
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


class SparkSession(_Session):
    builder = _NewBuilder()

    _active: ClassVar["SparkSession | None"] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        super().__init__(sparkContext)
        self.sparkContext = sparkContext
        self.conf = RuntimeConfig(self._conf)
        SparkSession._active = self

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
