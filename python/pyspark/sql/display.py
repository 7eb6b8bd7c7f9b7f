"""What DataFrame.show() and printSchema() print."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from pyspark.sql import values
from pyspark.sql.schema import ArrayType, DataType, MapType, StructType

_LEAST_WIDTH = 3
_ESCAPES = dict(zip("\n\r\t\f\b\v\a", "nrtfbva"))


def _text(value: Any, kind: DataType) -> str:
    if value is None:
        return "NULL"
    if isinstance(kind, StructType):
        return "{" + ", ".join(map(_text, value, (field.dataType for field in kind))) + "}"
    if isinstance(kind, ArrayType):
        return "[" + ", ".join(_text(item, kind.elementType) for item in value) + "]"
    if isinstance(kind, MapType):
        return "{" + ", ".join(f"{_text(key, kind.keyType)} -> {_text(item, kind.valueType)}"
                               for key, item in value.items()) + "}"
    if isinstance(value, bytes):
        return f"[{value.hex(' ').upper()}]"
    return values.scalar_text(value, kind)


def _cell(text: str, most: int) -> str:
    text = re.sub("[\n\r\t\f\b\v\a]", lambda match: "\\" + _ESCAPES[match[0]], text)
    if not 0 < most < len(text):
        return text
    return text[:most] if most <= len("...") else text[:most - len("...")] + "..."


def _width(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)


def _pad(text: str, width: int, to_right: bool) -> str:
    spaces = " " * (width - _width(text))
    return spaces + text if to_right else text + spaces


def table(schema: StructType, rows: Sequence[Any], most: int, vertical: bool) -> Iterator[str]:
    """Its lines. Cells are cut to `most` characters, unless that is 0."""
    names = [_cell(name, 0) for name in schema.names]
    cells = [[_cell(_text(value, field.dataType), most) for value, field in zip(row, schema)]
             for row in rows]
    if vertical:
        left = max(_LEAST_WIDTH, *map(_width, names))
        right = max([_LEAST_WIDTH, *(_width(cell) for row in cells for cell in row)])
        for number, row in enumerate(cells):
            yield f"-RECORD {number}".ljust(left + right + 5, "-")
            yield from (f" {_pad(name, left, False)} | {_pad(cell, right, False)} "
                        for name, cell in zip(names, row))
        return

    widths = [max(_LEAST_WIDTH, *map(_width, column)) for column in zip(names, *cells)]
    rule = "+" + "+".join("-" * width for width in widths) + "+"
    header, *body = ["|" + "|".join(_pad(cell, width, most > 0) for cell, width in zip(row, widths))
                     + "|" for row in (names, *cells)]
    yield from (rule, header, rule, *body, rule)


def tree(kind: DataType, indent: str = " |") -> Iterator[str]:
    children: list[tuple[str, DataType, str, bool]] = []
    if isinstance(kind, StructType):
        children = [(field.name, field.dataType, "nullable", field.nullable) for field in kind]
    elif isinstance(kind, ArrayType):
        children = [("element", kind.elementType, "containsNull", kind.containsNull)]
    elif isinstance(kind, MapType):
        children = [("key", kind.keyType, "", False),
                    ("value", kind.valueType, "valueContainsNull", kind.valueContainsNull)]

    for name, child, label, flag in children:
        described = child.jsonValue()
        described = described if isinstance(described, str) else described["type"]
        yield (f"{indent}-- {name}: {described}"
               + (f" ({label} = {str(flag).lower()})" if label else ""))
        yield from tree(child, indent + "    |")
