"""The types of DataFrame columns where there is no Spark."""

import json
from collections.abc import Iterator
from typing import Any, Self


class DataType:
    _short_name = ""

    @classmethod
    def typeName(cls) -> str:
        name = cls.__name__.removesuffix("Type").lower()
        return {"null": "void", "timestampntz": "timestamp_ntz"}.get(name, name)

    def _arguments(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    def simpleString(self) -> str:
        arguments = ",".join(map(str, self._arguments()))
        return (self._short_name or self.typeName()) + (f"({arguments})" if arguments else "")

    def jsonValue(self) -> Any:
        return self.simpleString() if self._arguments() else self.typeName()

    def json(self) -> str:
        return json.dumps(self.jsonValue(), separators=(",", ":"), sort_keys=True)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments()))})"


def _checked(kind: object, what: str) -> DataType:
    if not isinstance(kind, DataType):
        raise TypeError(f"{what} must be a type such as StringType(), not {kind!r}")
    return kind


class DecimalType(DataType):
    def __init__(self, precision: int = 10, scale: int = 0) -> None:
        self.precision, self.scale = precision, scale

    def __repr__(self) -> str:
        return f"DecimalType({self.precision},{self.scale})"


class CharType(DataType):
    def __init__(self, length: int) -> None:
        self.length = length


class VarcharType(DataType):
    def __init__(self, length: int) -> None:
        self.length = length


class DayTimeIntervalType(DataType):
    @classmethod
    def typeName(cls) -> str:
        return "interval day to second"


class ArrayType(DataType):
    def __init__(self, elementType: DataType, containsNull: bool = True) -> None:
        self.elementType = _checked(elementType, "elementType")
        self.containsNull = containsNull

    def simpleString(self) -> str:
        return f"array<{self.elementType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "array", **vars(self), "elementType": self.elementType.jsonValue()}


class MapType(DataType):
    def __init__(self, keyType: DataType, valueType: DataType,
                 valueContainsNull: bool = True) -> None:
        self.keyType = _checked(keyType, "keyType")
        self.valueType = _checked(valueType, "valueType")
        self.valueContainsNull = valueContainsNull

    def simpleString(self) -> str:
        return f"map<{self.keyType.simpleString()},{self.valueType.simpleString()}>"

    def jsonValue(self) -> Any:
        return {"type": "map", **vars(self), "keyType": self.keyType.jsonValue(),
                "valueType": self.valueType.jsonValue()}


class StructField(DataType):
    def __init__(self, name: str, dataType: DataType, nullable: bool = True,
                 metadata: dict[str, Any] | None = None) -> None:
        self.name = name
        self.dataType = _checked(dataType, "dataType")
        self.nullable = nullable
        self.metadata = metadata or {}

    def _arguments(self) -> tuple[Any, ...]:
        return self.name, self.dataType, self.nullable

    def simpleString(self) -> str:
        return f"{self.name}:{self.dataType.simpleString()}"

    def jsonValue(self) -> Any:
        return {"name": self.name, "type": self.dataType.jsonValue(), "nullable": self.nullable,
                "metadata": self.metadata}


class StructType(DataType):
    def __init__(self, fields: list[StructField] | None = None) -> None:
        self.fields = list(fields or ())

    def add(self, field: str | StructField, data_type: DataType | str | None = None,
            nullable: bool = True, metadata: dict[str, Any] | None = None) -> Self:
        if isinstance(field, str):
            kind = BY_NAME.get(data_type, data_type) if isinstance(data_type, str) else data_type
            field = StructField(field, _checked(kind, "data_type"), nullable, metadata)
        self.fields.append(field)
        return self

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def fieldNames(self) -> list[str]:
        return self.names

    def __iter__(self) -> Iterator[StructField]:
        return iter(self.fields)

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, key: str | int | slice) -> Any:
        if isinstance(key, str):
            return {field.name: field for field in reversed(self.fields)}[key]
        return StructType(self.fields[key]) if isinstance(key, slice) else self.fields[key]

    def simpleString(self) -> str:
        return f"struct<{','.join(field.simpleString() for field in self)}>"

    def jsonValue(self) -> Any:
        return {"type": "struct", "fields": [field.jsonValue() for field in self]}


# The types that take no arguments, with their names in SQL where those differ.
_PLAIN: dict[str, Any] = {
    f"{name}Type": type(f"{name}Type", (DataType,), {"_short_name": short, "__module__": __name__})
    for name, short in {
        "Binary": "", "Boolean": "", "Byte": "tinyint", "Date": "", "Double": "", "Float": "",
        "Integer": "int", "Long": "bigint", "Null": "void", "Short": "smallint", "String": "",
        "Timestamp": "", "TimestampNTZ": "timestamp_ntz"}.items()}
BY_NAME: dict[str, DataType] = {
    name: kind() for kind in (*_PLAIN.values(), DayTimeIntervalType)
    for name in (kind.typeName(), kind().simpleString())}
globals().update(_PLAIN)

TYPES: dict[str, type] = {name: kind for name, kind in globals().items()
                          if isinstance(kind, type) and issubclass(kind, DataType)}
