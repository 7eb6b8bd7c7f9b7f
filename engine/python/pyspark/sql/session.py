"""SparkSession, as far as it leads to a SparkContext or to the lines of a file."""

from collections.abc import Mapping
from typing import Any, ClassVar, NoReturn, Self

from pyspark import paths
from pyspark.conf import SparkConf
from pyspark.context import SparkContext
from pyspark.jvm import NeedsSpark
from pyspark.rdd import RDD
from pyspark.sql.types import Row, make_row
from rddfs import steps


class _MostlyMissing:
    """Whatever a subclass does not define is Spark SQL's."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise NeedsSpark(f"{type(self).__name__}.{name}")


class DataFrame(_MostlyMissing):
    def __init__(self, rdd: RDD[Row]) -> None:
        self.rdd = rdd

    def __reduce__(self) -> NoReturn:
        raise NeedsSpark("a DataFrame, other than through its .rdd,")


class DataFrameReader(_MostlyMissing):
    def __init__(self, context: SparkContext) -> None:
        self._context = context

    def text(self, paths: paths.Path | list[str], wholetext: bool = False,
             **options: object) -> DataFrame:
        """Rows with the one field `value`."""
        for name, value in options.items():
            if value is not None:
                raise NeedsSpark(f"DataFrameReader.text({name}=...)")
        path = ",".join(paths) if isinstance(paths, list) else paths
        texts: RDD[str] = self._context.textFile(path, 1)
        if wholetext:
            texts = self._context.wholeTextFiles(path, 1).values()
        for step in texts.step.ancestry(lambda step: False):
            step.operator = ""
        rows = steps.map(texts.step, lambda text: make_row(["value"], (text,)))
        return DataFrame(RDD(self._context, "text", rows))


class SQLContext(_MostlyMissing):
    """Older programs often make one and never use it."""

    def __init__(self, sparkContext: SparkContext) -> None:
        self.read = DataFrameReader(sparkContext)


class RuntimeConfig:
    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf

    def set(self, key: str, value: object) -> None:
        self._conf.set(key, _as_setting(value))

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._conf.get(key, default)


def _as_setting(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Builder(_MostlyMissing):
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


class SparkSession(_MostlyMissing):
    builder = _NewBuilder()

    _active: ClassVar["SparkSession | None"] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self.version = sparkContext.version
        self.conf = RuntimeConfig(sparkContext.getConf())
        self.read = DataFrameReader(sparkContext)
        SparkSession._active = self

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
