"""Schemas that are written as text: "name string, tags array<string>"."""

import re

from pyspark.sql import schema
from pyspark.sql.schema import ArrayType, DataType, DecimalType, MapType, StructField, StructType

_TOKEN = re.compile(r"`(?:[^`]|``)*`|\w+|\S")
_ALIASES = {"real": "float", "dec": "decimal", "numeric": "decimal", "varchar": "string",
            "char": "string", "timestamp_ltz": "timestamp"}


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self.tokens = _TOKEN.findall(text)[::-1]

    def _take(self, *wanted: str) -> str:
        if not self.tokens or (wanted and self.tokens[-1].lower() not in wanted):
            raise self.refusal()
        return str(self.tokens.pop())

    def _passes(self, token: str) -> bool:
        return bool(self.tokens and self.tokens[-1].lower() == token and self.tokens.pop())

    def refusal(self) -> ValueError:
        return ValueError(f"{self._text!r} is no schema, such as 'name string, age int'")

    def _numbers(self) -> list[int]:
        numbers: list[int] = []
        while self._passes("," if numbers else "("):
            numbers.append(int(self._take()))
        if numbers:
            self._take(")")
        return numbers

    def fields(self) -> StructType:
        fields: list[StructField] = []
        while not fields or self._passes(","):
            name = self._take()
            self._passes(":")
            name = name[1:-1].replace("``", "`") if name[0] == "`" else name
            kind = self.type()
            fields.append(StructField(name, kind, not (self._passes("not") and self._take("null"))))
        return StructType(fields)

    def type(self) -> DataType:
        name = self._take().lower()
        name = _ALIASES.get(name, name)
        if name not in ("array", "map", "struct"):
            numbers = self._numbers()
            if name != "decimal" and name not in schema.BY_NAME:
                raise self.refusal()
            return DecimalType(*numbers) if name == "decimal" else schema.BY_NAME[name]

        self._take("<")
        kind: DataType = self.fields() if name == "struct" else self.type()
        if name == "map":
            self._take(",")
            kind = MapType(kind, self.type())
        self._take(">")
        return ArrayType(kind) if name == "array" else kind


def parse(text: str) -> DataType:
    """A list of fields, or one type."""
    for read in _Parser.fields, _Parser.type:
        parser = _Parser(text)
        try:
            kind = read(parser)
        except ValueError:
            continue
        if not parser.tokens:
            return kind
    raise parser.refusal()
