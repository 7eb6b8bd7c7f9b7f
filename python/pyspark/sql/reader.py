"""spark.read, on the built-in engine."""

import os
from typing import Any, Self

from pyspark import paths
from pyspark.context import SparkContext
from pyspark.jvm import NeedsSpark
from pyspark.rdd import RDD
from pyspark.sql import ddl, read_csv, read_json, read_parquet
from pyspark.sql.dataframe import DataFrame
from pyspark.sql.schema import ArrayType, DataType, MapType, StructField, StructType
from pyspark.sql.stub import Configurable, Options
from pyspark.sql.text_rows import text_rows

Paths = paths.Path | list[str]

_BYTE_ORDER_MARK = "\ufeff"


def _nullable(kind: Any) -> Any:
    """Whatever is read from a file may be null."""
    if isinstance(kind, StructType):
        return StructType([StructField(field.name, _nullable(field.dataType), True, field.metadata)
                           for field in kind])
    if isinstance(kind, MapType):
        return MapType(kind.keyType, _nullable(kind.valueType))
    return ArrayType(_nullable(kind.elementType)) if isinstance(kind, ArrayType) else kind


def _listed(path: Paths) -> list[str]:
    return [paths.local(one) for one in (path if isinstance(path, list) else [os.fsdecode(path)])]


class DataFrameReader(Configurable):
    def __init__(self, context: SparkContext) -> None:
        super().__init__()
        self._context = context
        self._schema: StructType | None = None

    def schema(self, schema: DataType | str | None) -> Self:
        kind = ddl.parse(schema) if isinstance(schema, str) else schema
        if kind is not None and not isinstance(kind, StructType):
            raise TypeError(f"a schema is a StructType, or text such as 'age int', not {schema!r}")
        self._schema = self._schema if kind is None else _nullable(kind)
        return self

    def load(self, path: Paths, format: str | None = None, schema: StructType | str | None = None,
             **options: object) -> Any:
        source = self.format(format or self._format).schema(schema).options(**options)._format
        if source not in ("csv", "json", "parquet", "text"):
            raise NeedsSpark(f"DataFrameReader.format({source!r})")
        return self.parquet(*_listed(path)) if source == "parquet" else getattr(self, source)(path)

    def _take(self, format: str, options: dict[str, object], known: set[str]) -> Options:
        given = {name: value for name, value in options.items() if value is not None}
        return Options(f"DataFrameReader.{format}", {**self._options, **given}, known)

    def _texts(self, path: Paths | RDD[str], options: Options) -> RDD[tuple[str, str]]:
        """Each line, or with multiLine each file's text, after its file's path."""
        if isinstance(path, RDD):
            return path.map(lambda line: ("", line))
        where = ",".join(_listed(path))
        encoding = options.text("encoding", options.text("charset", "utf-8"))
        if not options.flag("multiLine"):
            return self._context.textFile(where, 1, encoding=encoding, with_path=True)
        files: RDD[Any] = self._context.wholeTextFiles(where, 1, use_unicode=False)
        return files.mapValues(
            lambda data: str(data, encoding, "replace").removeprefix(_BYTE_ORDER_MARK))

    def csv(self, path: Paths | RDD[str], schema: StructType | str | None = None,
            sep: str | None = None, **options: object) -> DataFrame:
        taken = self.schema(schema)._take("csv", {"sep": sep, **options}, read_csv.OPTIONS)
        return DataFrame(*read_csv.read(self._texts(path, taken), self._schema, taken))

    def json(self, path: Paths | RDD[str], schema: StructType | str | None = None,
             **options: object) -> DataFrame:
        taken = self.schema(schema)._take("json", options, read_json.OPTIONS)
        return DataFrame(*read_json.read(self._texts(path, taken).values(), self._schema, taken))

    def parquet(self, *paths: paths.Path, **options: object) -> DataFrame:
        taken = self._take("parquet", options, read_parquet.OPTIONS)
        where = [one for path in paths for one in _listed(path)]
        rows = self._context.parquetFile(",".join(where))
        return DataFrame(*read_parquet.read(rows, where, self._schema, taken))

    def text(self, paths: Paths, wholetext: bool = False, **options: object) -> DataFrame:
        taken = self._take("text", options, {"wholetext"})
        rows = text_rows(self._context, paths, wholetext or taken.flag("wholetext"))
        return DataFrame(rows, StructType().add("value", "string"))
