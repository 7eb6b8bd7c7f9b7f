"""A DataFrame on the built-in engine: an RDD of Rows and their schema."""

import importlib
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NoReturn, Self

from pyspark.context import SparkContext
from pyspark.jvm import NeedsSpark
from pyspark.rdd import RDD
from pyspark.sql import ddl, display, inference, values
from pyspark.sql.schema import DataType, StructField, StructType
from pyspark.sql.stub import SqlStub
from pyspark.sql.types import Row, make_row
from rddfs.graph import arrow_stream
from rddfs.tables import arrow

if TYPE_CHECKING:
    from pyspark.sql.writer import DataFrameWriter

_RECORDS_TO_INFER_FROM = 100
_PANDAS_TYPES = {"byte": "int8", "short": "int16", "integer": "int32", "long": "int64",
                 "float": "float32", "double": "float64", "boolean": "bool", "string": "",
                 "timestamp": "datetime64[ns]", "timestamp_ntz": "datetime64[ns]"}


class DataFrame(SqlStub):
    def __init__(self, rdd: RDD[Row], schema: StructType) -> None:
        self.rdd, self.schema = rdd, schema
        self._table: Any = None

    @property
    def columns(self) -> list[str]:
        return self.schema.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        return [(field.name, field.dataType.simpleString()) for field in self.schema]

    @property
    def write(self) -> "DataFrameWriter":
        from pyspark.sql.writer import DataFrameWriter

        return DataFrameWriter(self)

    def heading(self, has_zones: bool) -> Row:
        """As tables/declared.py has it. Without zones, timestamps stay the local times they are."""
        kinds = [field.dataType.json() for field in self.schema]
        if not has_zones:
            kinds = [re.sub('(^|[Tt]ype":)"timestamp"', r'\1"timestamp_ntz"', kind)
                     for kind in kinds]
        return make_row(self.columns, tuple(kinds))

    def count(self) -> int:
        return self.rdd.count()

    def collect(self) -> list[Row]:
        return self.rdd.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return self.rdd.toLocalIterator()

    def take(self, num: int) -> list[Row]:
        return self.rdd.take(num)

    def head(self, n: int | None = None) -> Any:
        return next(iter(self.take(1)), None) if n is None else self.take(n)

    def first(self) -> Any:
        return self.head()

    def isEmpty(self) -> bool:
        return not self.take(1)

    def limit(self, num: int) -> "DataFrame":
        return DataFrame(self.rdd.context.parallelize(self.take(num), 1), self.schema)

    def coalesce(self, numPartitions: int) -> "DataFrame":
        return DataFrame(self.rdd.coalesce(numPartitions), self.schema)

    def repartition(self, numPartitions: object, *cols: object) -> "DataFrame":
        if cols or not isinstance(numPartitions, int):
            raise NeedsSpark("DataFrame.repartition by columns")
        return DataFrame(self.rdd.repartition(numPartitions), self.schema)

    def cache(self) -> Self:
        return self.persist()

    def persist(self, *storageLevel: Any) -> Self:
        self.rdd.persist(*storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self.rdd.unpersist()
        return self

    def toDF(self, *cols: str) -> "DataFrame":
        names = list(cols)
        if len(names) != len(self.schema):
            raise ValueError(f"there are {len(names)} names for {len(self.schema)} columns")
        fields = [StructField(name, field.dataType, field.nullable)
                  for name, field in zip(names, self.schema)]
        return DataFrame(self.rdd.map(lambda row: make_row(names, tuple(row))), StructType(fields))

    def show(self, n: int = 20, truncate: bool | int = True, vertical: bool = False) -> None:
        rows = self.take(n + 1)
        lines = list(display.table(self.schema, rows[:n], 20 if truncate is True else int(truncate),
                                   vertical))
        more = f"only showing top {n} row{'s' * (n != 1)}" if len(rows) > n else ""
        print("\n".join([*lines, more] if lines else ["(0 rows)"]))

    def printSchema(self) -> None:
        print("\n".join(["root", *display.tree(self.schema), ""]))

    def toPandas(self) -> Any:
        arrow.require("DataFrame.toPandas", "pandas")
        pandas = importlib.import_module("pandas")
        rows = self.collect()
        series = []
        for index, field in enumerate(self.schema):
            cells = [row[index] for row in rows]
            kind = _PANDAS_TYPES.get(field.dataType.typeName(), "object")
            if None in cells and kind.startswith(("int", "bool")):
                kind = "object" if kind == "bool" else "float64"
            series.append(pandas.Series(cells, dtype=kind or None, name=field.name))
        return pandas.concat(series, axis="columns") if series else pandas.DataFrame()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        if self._table is None:
            self._table = arrow_stream.table_of(self.rdd.step, self.heading(has_zones=True))
        return self._table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"DataFrame[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    def __getitem__(self, item: object) -> NoReturn:
        raise NeedsSpark("DataFrame[...]")

    def __reduce__(self) -> NoReturn:
        raise NeedsSpark("a DataFrame, other than through its .rdd,")


def _pandas_records(table: Any) -> list[tuple[Any, ...]]:
    return [tuple(None if cell is sys.modules["pandas"].NaT else
                  getattr(cell, "to_pydatetime", lambda: cell)() for cell in row)
            for row in table.itertuples(index=False, name=None)]


def _infer(data: Any, names: list[str], ratio: float | None) -> tuple[StructType, list[str]]:
    """With the keys that dicts have for the columns, which `names` may have renamed."""
    records = data
    if isinstance(data, RDD):
        records = (data.take(_RECORDS_TO_INFER_FROM) if ratio is None
                   else data.sample(False, min(ratio, 1), 0).toLocalIterator())
    schema = inference.of_records(records, names, isinstance(data, RDD) and ratio is None)
    keys = schema.names
    for field, name in zip(schema, names):
        field.name = name
    return schema, keys


def create(context: SparkContext, data: Any, schema: Any, ratio: float | None) -> DataFrame:
    if isinstance(data, DataFrame):
        raise TypeError("the data is a DataFrame already")
    if type(data).__module__.partition(".")[0] == "pandas":
        schema = list(map(str, data.columns)) if schema is None else schema
        data = _pandas_records(data)
    data = data if isinstance(data, RDD) else list(data)

    schema = ddl.parse(schema) if isinstance(schema, str) else schema
    if not isinstance(schema, DataType):
        schema, keys = _infer(data, list(schema or ()), ratio)
        make = values.row_maker(schema, keys)
    elif isinstance(schema, StructType):
        make = values.row_maker(schema)
    else:
        schema = StructType().add("value", schema)
        make_whole = values.row_maker(schema)

        def make(value: Any) -> Any:
            return make_whole((value,))

    rows = data.map(make) if isinstance(data, RDD) else context.parallelize(list(map(make, data)))
    return DataFrame(rows, schema)
