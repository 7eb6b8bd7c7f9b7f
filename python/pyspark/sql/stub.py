"""The base of the classes that have only some of the methods of Spark SQL's."""

from collections.abc import Container, Mapping
from typing import Any, Self

from pyspark import remote
from pyspark.jvm import NeedsSpark
from rddfs.base import channel


class SqlStub:
    """Whatever a subclass does not define is Spark SQL's."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        qualified_name = f"{type(self).__name__}.{name}"
        if not channel.setup.master or not hasattr(type(self), "_in_spark"):
            raise NeedsSpark(qualified_name)
        return remote.attribute(self, qualified_name)


class Options:
    """Those of a reader or a writer, whose names may have any letter case."""

    def __init__(self, owner: str, given: Mapping[str, object], known: Container[str]) -> None:
        self._texts = {name.lower(): str(value).lower() if isinstance(value, bool) else str(value)
                       for name, value in given.items() if value is not None}
        for name, value in given.items():
            if value is not None and name.lower() not in known:
                raise NeedsSpark(f"{owner}({name}=...)")

    def text(self, name: str, default: str = "") -> str:
        return self._texts.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.text(name, str(default)).lower()
        if text not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not {text!r}")
        return text == "true"

    def separator(self) -> str:
        return self.text("sep", self.text("delimiter", ",")).replace("\\t", "\t")

    def mode(self) -> str:
        """What a reader does with a malformed record."""
        mode = self.text("mode", "PERMISSIVE").upper()
        if mode not in ("PERMISSIVE", "DROPMALFORMED", "FAILFAST"):
            raise ValueError(f"mode must be PERMISSIVE, DROPMALFORMED or FAILFAST, not {mode!r}")
        return mode


class Configurable(SqlStub):
    """What spark.read and DataFrame.write have in common."""

    def __init__(self) -> None:
        self._format = "parquet"
        self._options: dict[str, object] = {}

    def format(self, source: str) -> Self:
        self._format = source.lower().removeprefix("com.databricks.spark.")
        return self

    def option(self, key: str, value: object) -> Self:
        return self.options(**{key: value})

    def options(self, **options: object) -> Self:
        self._options.update(options)
        return self
