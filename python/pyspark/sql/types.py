"""Row, and the types of DataFrame columns: with --master Spark's own, and otherwise ours."""

from collections.abc import Iterable
from typing import Any, NoReturn

from pyspark.jvm import placeholders
from rddfs.base import channel

_placeholder = placeholders(__name__, own=["Row"])


def __getattr__(name: str) -> Any:
    if (name.startswith("_") and name != "__all__") or channel.setup.master:
        return _placeholder(name)

    from pyspark.sql.schema import TYPES  # Seldom needed.

    return ["Row", *TYPES] if name == "__all__" else TYPES.get(name) or _placeholder(name)


def make_row(names: list[str], values: tuple[Any, ...]) -> "Row":
    row = tuple.__new__(Row, values)
    row.__dict__["__fields__"] = names
    return row


def _create_row(names: Iterable[str], values: tuple[Any, ...]) -> "Row":
    """The name by which the real PySpark's pickles ask for one."""
    return make_row(list(names), values)


def _as_plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    if isinstance(value, list):
        return [_as_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_plain(item) for key, item in value.items()}
    return value


class Row(tuple[Any, ...]):
    """Row(name="Ann") is a tuple with named fields. Row("name") makes such rows when called."""

    __fields__: list[str]

    def __new__(cls, *values: Any, **fields: Any) -> "Row":
        if values and fields:
            raise ValueError("a Row takes either values or named fields, not both")
        return make_row(list(fields), tuple(fields.values())) if fields else super().__new__(
            cls, values)

    def __call__(self, *values: Any) -> "Row":
        if len(values) > len(self):
            raise ValueError(f"{self!r} has {len(self)} fields, but got {len(values)} values")
        return make_row(list(self), values)

    def _names(self) -> list[str] | None:
        return self.__dict__.get("__fields__")

    def asDict(self, recursive: bool = False) -> dict[str, Any]:
        names = self._names()
        if names is None:
            raise TypeError(f"{self!r} has no field names")
        return dict(zip(names, map(_as_plain, self) if recursive else self))

    def __contains__(self, item: object) -> bool:
        names = self._names()
        return super().__contains__(item) if names is None else item in names

    def __getitem__(self, item: Any) -> Any:
        if not isinstance(item, str):
            return tuple.__getitem__(self, item)
        names = self._names() or []
        if item not in names:
            raise ValueError(f"the row has no field {item!r}")
        return tuple.__getitem__(self, names.index(item))

    def __getattr__(self, name: str) -> Any:
        names = self._names() or []
        if name not in names[:len(self)]:
            raise AttributeError(f"the row has no field {name!r}")
        return tuple.__getitem__(self, names.index(name))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise RuntimeError("a Row cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        names = self._names()
        return (Row, tuple(self)) if names is None else (make_row, (names, tuple(self)))

    def __repr__(self) -> str:
        names = self._names()
        if names is None:
            return f"<Row({', '.join(map(repr, self))})>"
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(names, self))})"
