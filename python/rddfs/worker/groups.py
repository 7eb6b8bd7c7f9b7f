"""The values of one key, as groupByKey and cogroup give them."""

from collections.abc import Iterator
from typing import Any, Iterable, Protocol, TypeVar

T = TypeVar("T", covariant=True)


class Values(Protocol[T]):
    def __iter__(self) -> Iterator[T]: ...

    def __len__(self) -> int: ...


class ResultIterable(Iterable[T]):
    """Has a length, and can be iterated any number of times."""

    __module__ = "pyspark.resultiterable"  # where users, and pickles that go to Spark, find it

    def __init__(self, data: Values[T]) -> None:
        self._values = data  # extension/group_object.c reads this

    @property
    def data(self) -> list[T]:
        """Brings all of the values into memory."""
        if not isinstance(self._values, list):
            self._values = list(self._values)
        return self._values

    def __iter__(self) -> Iterator[T]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return ResultIterable, (list(self._values),)

    def __repr__(self) -> str:
        # An address here would make the same script give different bytes on each run.
        return f"ResultIterable({list(self._values)!r})"
