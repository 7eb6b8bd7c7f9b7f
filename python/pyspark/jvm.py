"""The parts of PySpark that only a real Spark can provide: refused by name, or left to --master's.

An object that has a counterpart there gives it by its method `_in_spark`.
"""

import os
from collections.abc import Callable, Container, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn, cast

from pyspark import remote
from rddfs.base import channel


class NeedsSpark(NotImplementedError):
    def __init__(self, what: str, cluster_helps: bool = True) -> None:
        super().__init__(_needs_spark_message(what, cluster_helps))


def _needs_spark_message(what: str, cluster_helps: bool = True) -> str:
    if not cluster_helps:
        return f"{what} needs Apache Spark itself: run this program with spark-submit"
    if channel.setup.master:
        return f"{what} is not passed on to Spark: run this program with spark-submit"
    return (f"{what} needs Apache Spark. --master 'local-cluster[1,{os.cpu_count()},2048]' runs "
            "that on this machine, if --python has PySpark; local[N] is rddfs's own engine.\n  "
            "Without Spark, go on from a DataFrame's .rdd, or ask DuckDB in a script named "
            "NAME.rdd.sql. rddfs-api(7) lists what works")


def require_spark(what: str) -> None:
    if not channel.setup.master:
        raise NeedsSpark(what)


def unsupported(name: str) -> Callable[..., NoReturn]:
    """A method that only raises, with or without --master."""
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise NeedsSpark(name, cluster_helps=False)

    return refuse


def delegated(name: str) -> Callable[..., Any]:
    """The method CLASS.METHOD of the object's counterpart."""
    def delegate(self: object, *arguments: object, **options: object) -> Any:
        require_spark(name)
        return remote.attribute(self, name)(*arguments, **options)

    return delegate


class _Placeholder(type):
    """Can be imported and named in an annotation, as programs often do, without any Spark."""

    def _in_spark(cls) -> Any:
        return remote.call_spark("import", cls.__module__, cls.__name__)

    def __call__(cls, *arguments: object, **options: object) -> Any:
        require_spark(cls.__name__)
        return cls._in_spark()(*arguments, **options)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        require_spark(f"{cls.__name__}.{name}")
        return getattr(cls._in_spark(), name)


def placeholders(module: str, names: Container[str] | None = None,
                 own: Sequence[str] = ()) -> Callable[[str], Any]:
    """A module's __getattr__, for these names or else for all. It defines `own` itself."""
    def find(name: str) -> Any:
        if name == "__all__":
            return remote.call_spark("exports", module) if channel.setup.master else list(own)
        if name.startswith("_") or (names is not None and name not in names):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return _Placeholder(name, (), {"__module__": module})

    return find


class MissingPackages:
    """The last of the import system's finders, and the loader of what it finds."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None,
                  target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("pyspark."):
            return None
        if not channel.setup.master:
            raise ImportError(_needs_spark_message(name), name=name)
        return ModuleSpec(name, cast(Any, cls), is_package=True)

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        vars(module)["__getattr__"] = placeholders(module.__name__)
