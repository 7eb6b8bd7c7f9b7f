"""Runs a query in a worker, over the chunks of its datasets."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa

from rddfs import _engine
from rddfs.base import channel
from rddfs.observe import observed
from rddfs.tables import columns, declared
from rddfs.tables.arrow import TableError
from rddfs.tables.chunks import Parts
from rddfs.tables.table_stream import TableStream

_BATCH_ROWS = 1 << 14
_MISSING_COLUMN = re.compile(r'(?:Referenced column|a column named|Column) "([^"]+)"')


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _register(connection: Any, parts: tuple[str, ...], table: TableStream) -> None:
    """A name such as slow.csv, written without quotes, is to SQL a table in a schema."""
    name = ".".join(parts)
    connection.register(name, table)
    if len(parts) == 3:
        connection.execute(f"attach if not exists ':memory:' as {_quoted(parts[0])}")
    if len(parts) > 1:
        quoted = list(map(_quoted, parts))
        connection.execute(f"create schema if not exists {'.'.join(quoted[:-1])}")
        connection.execute(f"create or replace view {'.'.join(quoted)} as from {_quoted(name)}")


def _execute(connection: Any, query: str, arguments: Sequence[str]) -> Any:
    """Each statement is given just the arguments that it names."""
    statements = connection.extract_statements(query)
    numbers = {name for statement in statements for name in statement.named_parameters}
    if not statements:
        raise TableError("the script has no query")
    if not all(number.isdigit() for number in numbers):
        raise TableError("a query's arguments are $1, $2 and so on, and have no names")
    if (needed := max(map(int, numbers), default=0)) != len(arguments):
        raise TableError(f"the query takes {needed} argument{'s' * (needed != 1)}, and got "
                         f"{len(arguments)}: NAME.rdd/args/X gives it X as $1")

    for statement in statements:
        connection.execute(statement, {number: arguments[int(number) - 1]
                                       for number in statement.named_parameters})
    return connection


def _result(connection: Any, query: str, arguments: Sequence[str],
            tables: dict[tuple[str, ...], TableStream]) -> Any:
    """A dataset without records has no columns, so it is given those that the query asks for."""
    while True:
        for parts, table in tables.items():
            _register(connection, parts, table)
        try:
            return _execute(connection, query, arguments)
        except duckdb.BinderException as error:
            missing = _MISSING_COLUMN.search(str(error))
            if not missing or not any(table.is_empty and table.add_column(missing[1])
                                      for table in tables.values()):
                raise


def _rows(result: Any) -> Iterator[Any]:
    are_integers = [str(column[1]).endswith("HUGEINT") for column in result.description]
    batches = result.to_arrow_reader(_BATCH_ROWS) if hasattr(result, "to_arrow_reader") else (
        result.fetch_record_batch(_BATCH_ROWS))
    names = batches.schema.names
    is_empty = True

    for batch in batches:
        if is_empty and batch.num_rows:
            is_empty = False
            yield [(name, None) for name in names]
        cells = [columns.values_of(columns.as_python(array)[0]) for array in batch.columns]
        for index, is_integer in enumerate(are_integers):  # as sum() gives; Arrow has Decimals
            if is_integer:
                cells[index] = [cell if cell is None else int(cell) for cell in cells[index]]
        yield from zip(*cells)
    if is_empty:
        yield [(field.name, *declared.of_schema([field]).values()) for field in batches.schema]


def run(query: str, arguments: Sequence[str],
        inputs: dict[tuple[str, ...], Iterator[Parts]]) -> Iterator[Any]:
    """Gives a list of each column's name and declaration, and then a tuple for each row."""
    if _engine.reads_clock("duckdb", query.encode()):
        observed.report(observed.Access.UNTRACKED, "the query reads the clock")

    tables = {}
    for parts, chunks in inputs.items():
        try:
            tables[parts] = TableStream(chunks)
        except TableError as error:
            raise TableError(f"{'.'.join(parts)} cannot be a table: {error}") from None

    with tempfile.TemporaryDirectory(dir=channel.setup.scratch or None) as folder:
        settings = {"temp_directory": os.path.join(folder, "spill"),
                    "python_enable_replacements": False}
        try:
            with duckdb.connect(config=settings) as connection:
                yield from _rows(_result(connection, query, arguments, tables))
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise TableError(str(error).rstrip()) from None
