"""The rows of a table that a script ends with: anything that has Arrow's stream interface."""

from collections.abc import Iterator
from typing import Any

from pyspark.sql.types import make_row
from rddfs.runtime import arrow

_PARTITION_ROWS = 1 << 16


def _is_from(value: object, package: str, *names: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package and kind.__name__ in names
               for kind in type(value).__mro__)


def is_table(value: object) -> bool:
    return (hasattr(type(value), "__arrow_c_stream__") or _is_from(value, "polars", "LazyFrame")
            or _is_from(value, "pandas", "DataFrame", "Series"))


def _from_pandas(table: Any) -> Any:
    """The index is data, as after groupby(), unless it only numbers the rows."""
    import pyarrow as pa

    if _is_from(table, "pandas", "Series"):
        table = table.to_frame("value" if table.name is None else table.name)
    if table.index.names != [None] or table.index.dtype.kind not in "iu":
        table = table.reset_index(allow_duplicates=True)
    names = ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
             for name in table.columns]
    return pa.table([pa.array(column, from_pandas=True) for _, column in table.items()], names)


def _batches(table: Any) -> Iterator[Any]:
    import pyarrow as pa

    if _is_from(table, "pandas", "DataFrame", "Series"):
        table = _from_pandas(table)
    elif _is_from(table, "polars", "LazyFrame"):
        table = table.collect()
    elif _is_from(table, "polars", "Series") or isinstance(table, pa.ChunkedArray):
        table = pa.table({getattr(table, "name", "") or "value": pa.chunked_array(table)})
    yield from pa.RecordBatchReader.from_stream(table)


def _rows(batch: Any) -> list[Any]:
    from rddfs.runtime import columns

    names = batch.schema.names
    rows = zip(*(columns.values_of(columns.as_python(array)[0]) for array in batch.columns))
    if len(set(names)) < len(names):
        return [make_row(names, row) for row in rows]
    return [dict(zip(names, row)) for row in rows]


def partitions(table: Any) -> Iterator[list[Any]]:
    """Dicts, or Rows if a name is repeated. The partitions do not depend on the table's batches."""
    arrow.require("a script that ends with a table")
    rows: list[Any] = []
    for batch in _batches(table):
        while batch.num_rows:
            if len(rows) == _PARTITION_ROWS:
                yield rows
                rows = []
            room = _PARTITION_ROWS - len(rows)
            rows += _rows(batch.slice(0, room))
            batch = batch.slice(min(room, batch.num_rows))
    yield rows
