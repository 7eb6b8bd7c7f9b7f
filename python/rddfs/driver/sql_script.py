"""The steps of a dataset that ctl/NAME.rdd.sql defines.

    each dataset -> the columns that the query reads -> the query, in one task -> its rows
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from pyspark import SparkContext
from pyspark.sql.types import make_row
from rddfs.base.protocol import Storage
from rddfs.driver.script_result import Result
from rddfs.graph import steps
from rddfs.graph.plan import Dataset, Literal, Place, Step
from rddfs.tables import arrow
from rddfs.worker import errors

SUFFIX = ".rdd.sql"

_SCRIPT_SUFFIXES = ".py", ".rdd.sh", SUFFIX
_BUILT_IN = "duckdb_", "sqlite_", "pragma_", "pg_"
_EXPIRY = re.compile(r"^--[ \t]*expire:[ \t]*(\d+\.?\d*|never)\s*$", re.MULTILINE)

Parts = tuple[str, ...]


def _dataset_named(parts: Parts, path: str, are_sure: bool) -> str | None:
    """None for what is DuckDB's to find, such as a file."""
    name = ".".join(parts)
    for spelling in name, name.lower():
        scripts = [os.path.join(os.path.dirname(path), spelling + suffix)
                   for suffix in _SCRIPT_SUFFIXES]
        if "/" not in name and any(map(os.path.isfile, scripts)):
            return spelling if are_sure or path not in scripts else None

    # Asking for one that does not exist gives the error that says so.
    return name if are_sure and name.isidentifier() and not name.startswith(_BUILT_IN) else None


def _columns_of(dataset: str, wanted: frozenset[str] | None) -> Step:
    names = sorted(wanted or ())
    keeps: Callable[[str], bool] | None = None if wanted is None else (
        lambda name: name.lower() in names)
    records = Dataset(dataset)
    return steps.coalesce(steps.columns(records, keeps), 1) if records.partitions else Literal([[]])


def _run(query: str, arguments: list[str], tables: list[Parts],
         inputs: tuple[Iterator[Any], ...]) -> Iterator[Any]:
    from rddfs.tables import sql_query

    rows = sql_query.run(query, arguments, dict(zip(tables, inputs)))
    heading = next(rows)
    names = [name for name, _ in heading]
    yield [make_row(names, tuple(declaration for _, declaration in heading))]
    if len(set(names)) < len(names):
        yield from (make_row(names, row) for row in rows)
    else:
        yield from (dict(zip(names, row)) for row in rows)


def define(path: str, source: bytes, arguments: list[str]) -> Result:
    arrow.require("a script named NAME.rdd.sql", "duckdb", "pyarrow")
    import duckdb

    from rddfs.tables import sql_names

    query = source.decode("utf-8-sig")
    errors.remember_source(path, query)
    if expiry := _EXPIRY.search(query):
        SparkContext.getOrCreate().expire(None if expiry[1] == "never" else float(expiry[1]))
    try:
        names = sql_names.of_query(duckdb, query)
    except duckdb.Error as error:
        raise arrow.TableError(f"{error}\n  in {os.path.basename(path)}") from None

    datasets = {parts: dataset for parts in names.tables
                if (dataset := _dataset_named(parts, path, names.are_sure))}
    tables = list(datasets)
    output = steps.side_by_side(
        [_columns_of(dataset, names.columns) for dataset in datasets.values()] or [Literal([[]])],
        lambda index, *inputs: _run(query, arguments, tables, inputs))
    output.storage = Storage.MEMORY_AND_DISK  # for the two steps that read it

    records = steps.filter(output, lambda record: not isinstance(record, list))
    records.operator = "sql"
    output.place = records.place = Place(path, 0)
    return Result(records, columns=steps.map(steps.limit(output, 1), lambda first: first[0]))
