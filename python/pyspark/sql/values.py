"""Values as they come out of a DataFrame's column, and as Spark writes them."""

import datetime
import decimal
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

from pyspark.sql.schema import ArrayType, DataType, DecimalType, MapType, StructField, StructType
from pyspark.sql.types import make_row

Convert = Callable[[Any], Any]

INTEGER_BITS = {"byte": 8, "short": 16, "integer": 32, "long": 64}

_EXACT = decimal.Context(prec=100, rounding=decimal.ROUND_HALF_UP)
_SPECIAL_FLOATS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def as_float32(number: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def as_local(moment: datetime.datetime) -> datetime.datetime:
    return moment.astimezone().replace(tzinfo=None) if moment.tzinfo else moment


def fit_integer(number: int, bits: int) -> int:
    if not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise ValueError(number)
    return number


def float_of_width(name: str) -> Convert:
    if name == "float":
        return as_float32
    return float


def decimal_fitter(kind: DecimalType) -> Convert:
    whole_digits, unit = kind.precision - kind.scale, decimal.Decimal(1).scaleb(-kind.scale)

    def fit(number: decimal.Decimal) -> decimal.Decimal:
        if not number.is_finite() or (number and number.adjusted() >= whole_digits):
            raise ValueError(number)
        return number.quantize(unit, context=_EXACT)

    return fit


def float_text(number: float, is_float32: bool = False) -> str:
    """Java's."""
    if not math.isfinite(number):
        return _SPECIAL_FLOATS[repr(number)]
    shortest = repr(number) if not is_float32 else next(
        text for digits in range(9) if as_float32(float(text := f"{number:.{digits}e}")) == number)
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(float(shortest))
    exact = decimal.Decimal(shortest).normalize(_EXACT)
    first, *rest = exact.as_tuple().digits
    return f"{'-' * (number < 0)}{first}.{''.join(map(str, rest)) or 0}E{exact.adjusted()}"


def scalar_text(value: Any, kind: DataType | None = None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return float_text(value, kind is not None and kind.typeName() == "float")
    if isinstance(value, datetime.datetime) and value.microsecond:
        return str(value).rstrip("0")
    return f"{value:f}" if isinstance(value, decimal.Decimal) else str(value)


def _only(kinds: type | tuple[type, ...], convert: Convert = lambda value: value) -> Convert:
    def check(value: Any) -> Any:
        if not isinstance(value, kinds) or (isinstance(value, bool) and kinds is not bool):
            raise ValueError(value)
        return convert(value)

    return check


def _scalar_converter(kind: DataType) -> Convert:
    name = kind.typeName()
    if name in INTEGER_BITS:
        return _only(int, lambda number: fit_integer(number, INTEGER_BITS[name]))
    if isinstance(kind, DecimalType):
        return _only(decimal.Decimal, decimal_fitter(kind))
    if name in ("string", "char", "varchar"):
        return lambda value: value if type(value) is str else scalar_text(value)
    return {
        "boolean": _only(bool), "double": _only(float, float), "float": _only(float, as_float32),
        "binary": _only((bytes, bytearray), bytes), "void": _only(type(None)),
        "date": _only(datetime.date, lambda day: datetime.date(day.year, day.month, day.day)),
        "timestamp": _only(datetime.datetime, as_local), "timestamp_ntz": _only(datetime.datetime),
        "interval day to second": _only(datetime.timedelta)}[name]


def _converter(kind: DataType, name: str, nullable: bool = True) -> Convert:
    """Where Spark would make a value of another type null, this is an error."""
    if isinstance(kind, StructType):
        convert = row_maker(kind)
    elif isinstance(kind, ArrayType):
        item = _converter(kind.elementType, name, kind.containsNull)
        convert = _only((list, tuple), lambda items: list(map(item, items)))
    elif isinstance(kind, MapType):
        key, item = _converter(kind.keyType, name, False), _converter(kind.valueType, name)
        convert = _only(dict, lambda pairs: {key(one): item(pairs[one]) for one in pairs})
    else:
        convert = _scalar_converter(kind)
    described = kind.simpleString() + ("" if nullable else " not null")

    def checked(value: Any) -> Any:
        try:
            if value is None and not nullable:
                raise ValueError(value)
            return value if value is None else convert(value)
        except ValueError:
            raise TypeError(f"the column {name!r} is {described}, and cannot hold the "
                            f"{type(value).__name__} {value!r:.80}") from None

    return checked


def row_maker(schema: StructType, keys: Sequence[str] = ()) -> Convert:
    """For a tuple or a list, or a dict or an object that has these keys or else the columns'."""
    fields: list[StructField] = schema.fields
    names = schema.names
    wanted = list(keys or names)
    converters = [_converter(field.dataType, field.name, field.nullable) for field in fields]

    def make(record: Any) -> Any:
        if not isinstance(record, (tuple, list)):
            named = record if isinstance(record, dict) else getattr(record, "__dict__", None)
            if named is None:
                raise TypeError(f"the {type(record).__name__} {record!r:.80} has no columns")
            record = [named.get(key) for key in wanted]
        elif len(record) != len(names):
            raise TypeError(f"{record!r:.80} has {len(record)} fields, but there are "
                            f"{len(names)} columns")
        return make_row(names, tuple([convert(cell) for convert, cell in zip(converters, record)]))

    return make
