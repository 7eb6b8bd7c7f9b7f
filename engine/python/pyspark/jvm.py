"""Refuses, by name, the parts of PySpark that only a real Spark can provide."""

from collections.abc import Callable, Container, Sequence
from types import ModuleType
from typing import Any, NoReturn


class NeedsSpark(NotImplementedError):
    def __init__(self, what: str) -> None:
        super().__init__(_advice(what))


def _advice(what: str) -> str:
    return f"{what} needs Apache Spark: name a cluster with --master, or use the RDD API"


def refusal(name: str) -> Callable[..., NoReturn]:
    """A method that only raises."""
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise NeedsSpark(name)

    return refuse


class _Placeholder(type):
    """Can be imported and named in an annotation, as programs often do, but not used."""

    def __call__(cls, *arguments: object, **options: object) -> NoReturn:
        raise NeedsSpark(cls.__name__)

    def __getattr__(cls, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NeedsSpark(f"{cls.__name__}.{name}")


def placeholders(module: str, names: Container[str] | None = None) -> Callable[[str], Any]:
    """A module's __getattr__, for these names or else for all."""
    def find(name: str) -> Any:
        if name.startswith("_") or (names is not None and name not in names):
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return _Placeholder(name, (), {})

    return find


class MissingPackages:
    """The last of the import system's finders."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        if name.startswith("pyspark."):
            raise ImportError(_advice(name), name=name)
