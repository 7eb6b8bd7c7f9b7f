"""Chunks of columns (exec/column_chunks.h) as Arrow's batches, with one schema for all."""

import contextlib
import reprlib
from typing import Any

import pyarrow as pa

from rddfs.tables import column_types, columns, declared
from rddfs.tables.arrow import TableError
from rddfs.tables.column_types import Misfit

Parts = tuple[Any, ...]

_MOST_COLUMNS = 10_000
_NAMINGS = "named fields", "fields without names", "no fields"
_UNFIT = pa.ArrowException, ValueError, TypeError, OverflowError


class Chunk:
    def __init__(self, parts: Parts, rows_before: int) -> None:
        self.rows, self.naming = parts[:2]
        self._rows_before = rows_before

        # Each is an array, or a list of values that are yet to be given a type.
        self.columns = {
            name: column[3] if column[0] == columns.Kind.VALUES
            else columns.to_array(column, self.rows)
            for name, column in zip(parts[2::2], parts[3::2])}

    def values(self, name: str) -> list[Any]:
        cells = self.columns[name]
        return (column_types.all_plain if isinstance(cells, list) else columns.values_of)(cells)

    def refuse(self, row: int, reason: str) -> TableError:
        shown = reprlib.Repr()
        shown.maxdict, shown.maxstring, shown.maxother = 20, 80, 80
        record = shown.repr({name: self.values(name)[row] for name in self.columns})
        return TableError(f"record {self._rows_before + row + 1} does not fit the file's one "
                          f"schema: {reason}\n  the record: {record}")

    def refuse_value(self, name: str, row: int, kind: Any) -> TableError:
        value = self.values(name)[row]
        what = f"the {type(value).__name__} {reprlib.repr(value)}"
        if pa.types.is_null(kind):
            return self.refuse(row, f"no type for the column {name!r} can hold {what}")
        return self.refuse(row, f"the column {name!r} is {kind}, and cannot hold {what}")

    def widen(self, name: str, kind: Any) -> Any:
        """The type for a column's earlier cells and these."""
        cells = self.columns[name]
        try:
            is_typed = not isinstance(cells, list)
            own = cells.type if is_typed else column_types.type_of(self.values(name))
            return column_types.merge(kind, own)
        except Misfit:
            for row, value in enumerate(self.values(name)):
                try:
                    kind = column_types.merge(kind, column_types.type_of([value]))
                except Misfit:
                    raise self.refuse_value(name, row, kind) from None
            raise

    def _array(self, name: str, kind: Any) -> Any:
        cells = self.columns.get(name)
        if cells is None or (not isinstance(cells, list) and cells.null_count == self.rows):
            return pa.nulls(self.rows, kind)
        if not isinstance(cells, list) and cells.type == kind:
            return cells

        if declared.needs_conforming(kind):
            values = [declared.conform(value, kind)
                      for value in (cells if isinstance(cells, list) else cells.to_pylist())]
        else:
            if not isinstance(cells, list):
                with contextlib.suppress(pa.ArrowException):
                    return cells.cast(kind)
            values = self.values(name)
        try:
            return pa.array(values, kind)
        except _UNFIT:
            for row, value in enumerate(values):
                try:
                    pa.array([value], kind)
                except _UNFIT:
                    raise self.refuse_value(name, row, kind) from None
            raise

    def batch(self, schema: Any) -> Any:
        arrays = [self._array(field.name, field.type) for field in schema]
        return pa.RecordBatch.from_arrays(arrays, schema=schema)


class Survey:
    """Finds the schema that holds all the chunks that it is given."""

    def __init__(self, given: dict[str, Any]) -> None:
        """The first columns, each with its type, or with None if its values are to decide."""
        self._fixed = {name for name, kind in given.items() if kind is not None}
        self._types = {name: pa.null() if kind is None else kind for name, kind in given.items()}
        self._naming: int | None = None
        self._rows = 0

    def add(self, parts: Parts) -> None:
        chunk = Chunk(parts, self._rows)
        self._rows += chunk.rows
        if self._naming not in (None, chunk.naming):
            raise chunk.refuse(0, f"it has {_NAMINGS[chunk.naming]}, but those before it have "
                                  f"{_NAMINGS[self._naming or 0]}")
        self._naming = chunk.naming
        for name in chunk.columns:
            if name not in self._fixed:
                self._types[name] = chunk.widen(name, self._types.get(name, pa.null()))
        if len(self._types) > _MOST_COLUMNS:
            raise TableError(f"the records have more than {_MOST_COLUMNS} columns, "
                             "which is the limit")

    def add_column(self, name: str) -> bool:
        is_new = name not in self._types
        self._types.setdefault(name, pa.null())
        return is_new

    def schema(self) -> Any:
        types = {name: column_types.finish(kind) for name, kind in self._types.items()}
        return pa.schema(types or {"value": pa.null()})  # DuckDB needs a column
