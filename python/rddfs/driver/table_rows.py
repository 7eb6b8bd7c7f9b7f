"""The rows of a table that a script ends with: anything that has Arrow's stream interface."""

import itertools
from collections.abc import Iterator
from typing import Any

from pyspark.sql.types import make_row
from rddfs.graph.plan import Literal
from rddfs.tables import arrow

Row = tuple[Any, ...]

_PARTITION_ROWS = 1 << 16


def _is_from(value: object, package: str, *names: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package and kind.__name__ in names
               for kind in type(value).__mro__)


def is_table(value: object) -> bool:
    return (hasattr(type(value), "__arrow_c_stream__") or _is_from(value, "polars", "LazyFrame")
            or _is_from(value, "pandas", "DataFrame", "Series"))


def _pandas_values(column: Any) -> list[Any]:
    import pyarrow as pa

    if column.dtype == object:  # which may hold anything, and a mixture
        return [None if missing else value for value, missing in zip(column, column.isna())]
    return _values(pa.array(column, from_pandas=True))


def _values(array: Any) -> list[Any]:
    from rddfs.tables import columns

    return columns.values_of(columns.as_python(array)[0])


def _from_pandas(table: Any) -> tuple[list[str], Any, Iterator[Row]]:
    """The index is data, as after groupby(), unless it only numbers the rows."""
    if _is_from(table, "pandas", "Series"):
        table = table.to_frame("value" if table.name is None else table.name)
    if table.index.names != [None] or table.index.dtype.kind not in "iu":
        table = table.reset_index(allow_duplicates=True)

    names = ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
             for name in table.columns]
    pieces = (table.iloc[at:at + _PARTITION_ROWS] for at in range(0, len(table), _PARTITION_ROWS))
    return names, None, (row for piece in pieces
                         for row in zip(*(_pandas_values(column) for _, column in piece.items())))


def _from_stream(table: Any) -> tuple[list[str], Any, Iterator[Row]]:
    import pyarrow as pa

    if _is_from(table, "polars", "LazyFrame"):
        table = table.collect()
    elif _is_from(table, "polars", "Series") or isinstance(table, pa.ChunkedArray):
        table = pa.table({getattr(table, "name", "") or "value": pa.chunked_array(table)})

    batches = pa.RecordBatchReader.from_stream(table)
    pieces = (batch.slice(at, _PARTITION_ROWS) for batch in batches
              for at in range(0, batch.num_rows, _PARTITION_ROWS))
    return batches.schema.names, batches.schema, (
        row for piece in pieces for row in zip(*map(_values, piece.columns)))


class Table:
    """Reads all of it. The records are dicts, or Rows if a name is repeated."""

    def __init__(self, table: Any) -> None:
        arrow.require("a script that ends with a table")
        is_pandas = _is_from(table, "pandas", "DataFrame", "Series")
        self.names, schema, rows = (_from_pandas if is_pandas else _from_stream)(table)
        self.is_empty = True
        self.step = Literal(self._partitions(rows))

        # Records decide their own types, so only a table without any has to declare them.
        types: list[bytes | None] = [None] * len(self.names)
        if self.is_empty and schema is not None:
            from rddfs.tables import declared

            types = [declared.of_schema([field])[field.name] for field in schema]
        self.heading = make_row(self.names, tuple(types))

    def _partitions(self, rows: Iterator[Row]) -> Iterator[list[Any]]:
        repeats = len(set(self.names)) < len(self.names)
        while some := list(itertools.islice(rows, _PARTITION_ROWS)):
            self.is_empty = False
            yield [make_row(self.names, row) if repeats else dict(zip(self.names, row))
                   for row in some]
        if self.is_empty:
            yield []
