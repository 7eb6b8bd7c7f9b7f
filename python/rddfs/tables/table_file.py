"""Writes chunks of columns (exec/column_chunks.h) as one Parquet or Arrow file."""

import contextlib
import io
import reprlib
from typing import Any

import pyarrow as pa

from rddfs.tables import column_types, columns
from rddfs.tables.arrow import TableError
from rddfs.tables.column_types import Misfit

_GROUP_ROWS = 1 << 17
_GROUP_BYTES = 32 << 20
_MOST_COLUMNS = 10_000
_NAMINGS = "named fields", "fields without names", "no fields"
_UNFIT = pa.ArrowException, ValueError, TypeError, OverflowError


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(self._pieces[-1])

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


class _Chunk:
    def __init__(self, parts: tuple[Any, ...], rows_before: int) -> None:
        self.rows, self.naming = parts[:2]
        self._rows_before = rows_before

        # Each is an array, or a list of values that are yet to be given a type.
        self.columns = {
            name: column_types.all_plain(column[3]) if column[0] == columns.Kind.VALUES
            else columns.to_array(column, self.rows)
            for name, column in zip(parts[2::2], parts[3::2])}

    def values(self, name: str) -> list[Any]:
        cells = self.columns[name]
        return cells if isinstance(cells, list) else columns.values_of(cells)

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
            own = column_types.type_of(cells) if isinstance(cells, list) else cells.type
            return column_types.merge(kind, own)
        except Misfit:
            for row, value in enumerate(self.values(name)):
                try:
                    kind = column_types.merge(kind, column_types.type_of([value]))
                except Misfit:
                    raise self.refuse_value(name, row, kind) from None
            raise

    def array(self, name: str, kind: Any) -> Any:
        cells = self.columns.get(name)
        if cells is None or (not isinstance(cells, list) and cells.null_count == self.rows):
            return pa.nulls(self.rows, kind)
        if not isinstance(cells, list):
            with contextlib.suppress(pa.ArrowException):
                return cells if cells.type == kind else cells.cast(kind)
        try:
            return pa.array(self.values(name), kind)
        except _UNFIT:
            for row, value in enumerate(self.values(name)):
                try:
                    pa.array([value], kind)
                except _UNFIT:
                    raise self.refuse_value(name, row, kind) from None
            raise


class TableFile:
    """Give every chunk and then None to survey(), and then the same to write()."""

    def __init__(self, is_parquet: bool) -> None:
        self._is_parquet = is_parquet
        self._types: dict[str, Any] = {}
        self._naming: int | None = None
        self._rows = 0
        self._sink = _Sink()
        self._group: list[Any] = []

    def survey(self, parts: tuple[Any, ...] | None) -> None:
        if parts is None:
            self._open()
            return

        chunk = self._take(parts)
        if self._naming not in (None, chunk.naming):
            raise chunk.refuse(0, f"it has {_NAMINGS[chunk.naming]}, but those before it have "
                                  f"{_NAMINGS[self._naming or 0]}")
        self._naming = chunk.naming
        for name in chunk.columns:
            self._types[name] = chunk.widen(name, self._types.get(name, pa.null()))
        if len(self._types) > _MOST_COLUMNS:
            raise TableError(f"the records have more than {_MOST_COLUMNS} columns, "
                             "which is the limit")

    def write(self, parts: tuple[Any, ...] | None) -> bytes:
        """Gives the file's next bytes."""
        if parts is not None:
            chunk = self._take(parts)
            arrays = [chunk.array(field.name, field.type) for field in self._schema]
            self._group.append(pa.RecordBatch.from_arrays(arrays, schema=self._schema))

        group = pa.Table.from_batches(self._group, self._schema)
        if group.num_rows and (parts is None or group.num_rows >= _GROUP_ROWS
                               or group.get_total_buffer_size() >= _GROUP_BYTES):
            self._writer.write_table(group)
            self._group = []
        if parts is None:
            self._writer.close()
        return self._sink.take()

    def _take(self, parts: tuple[Any, ...]) -> _Chunk:
        chunk = _Chunk(parts, self._rows)
        self._rows += chunk.rows
        return chunk

    def _open(self) -> None:
        self._rows = 0
        self._schema = pa.schema(self._types or {"value": pa.null()})  # DuckDB needs a column
        if self._is_parquet:
            import pyarrow.parquet as pq

            self._writer = pq.ParquetWriter(self._sink, self._schema)
        else:
            self._writer = pa.ipc.new_file(self._sink, self._schema)
