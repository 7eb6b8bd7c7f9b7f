"""What the shuffle asks of Python about records, keys and states that have no native form."""

import datetime
import enum
import functools
import itertools
import numbers
import operator
import sys
import types
from typing import Any

from rddfs.capture import instances

_BASES: dict[Any, Any] = {
    tuple: lambda key: tuple(tuple.__iter__(key)),
    str: str.__str__,
    bytes: lambda key: bytes(memoryview(key)),
    int: int.__int__,
    float: float.__float__,
}
_CALENDAR = frozenset({datetime.date, datetime.datetime, datetime.time, datetime.timedelta})
_INT64 = range(-(2**63), 2**63)
_NO_TWIN = object()

_SAMPLED_ITEMS = 8
_SAMPLED_DEPTH = 4


def identify(key: Any) -> tuple[Any] | tuple[bytes, tuple[Any, ...]] | tuple[int, bool]:
    """Return `(twin,)` if a value with a native form is the same dict key as this one.

    If that value is an instance, return its description and its fields. Otherwise return the
    key's hash, and whether every run of this interpreter agrees on that.
    """
    kind: Any = type(key)
    if kind.__hash__ is object.__hash__ and isinstance(key, (type, types.FunctionType)):
        return hash(key.__qualname__), True  # each worker has its copy at another address
    twin = _twin(key)
    if twin is not _NO_TWIN:
        return (twin,)
    return instances.as_key(key) or (hash(key), _has_stable_hash(key))


@functools.lru_cache
def _plain_base(kind: Any) -> Any:
    """The built-in type whose equality and hash a class has inherited, if any."""
    for base in _BASES:
        if kind.__eq__ is base.__eq__ and kind.__hash__ is base.__hash__:
            return base
    return None


def _twin(key: Any) -> Any:
    kind: Any = type(key)
    if base := _plain_base(kind):
        return _native(_BASES[base](key))

    if isinstance(key, numbers.Number):
        twin = _plain_number(key)
    elif isinstance(key, (datetime.date, datetime.timedelta)):
        twin = _plain_time(key)
    elif kind.__module__ == "numpy" and kind.__hash__ is not None and hasattr(key, "item"):
        twin = _native(key.item()) if key.dtype.kind in "bSUMm" else _NO_TWIN
    else:
        return _NO_TWIN
    return twin if twin is not _NO_TWIN and hash(twin) == hash(key) and twin == key else _NO_TWIN


def _native(plain: Any) -> Any:
    """A few values of the plain types have no native form: long ints, and lone surrogates."""
    if type(plain) is int:
        return _plain_number(plain)
    if type(plain) is str and not plain.isascii():
        try:
            plain.encode()
        except UnicodeEncodeError:
            return _NO_TWIN
    return plain


def _plain_number(number: Any) -> Any:
    """The 64-bit int, the float or the native Decimal that equals a number."""
    try:
        real = getattr(number, "real", number)
        nearest = float(real)
        if abs(nearest) <= 2.0**63 and int(real) == number and int(real) in _INT64:
            return int(real)
        return nearest if nearest == number else _plain_decimal(real)
    except (ArithmeticError, AttributeError, TypeError, ValueError):
        return _NO_TWIN


@functools.cache
def _native_decimals() -> Any:
    """A context that has just the Decimals of engine/record/scalar.h, and raises for others."""
    import decimal
    return decimal.Context(prec=28, Emin=-73, Emax=127, clamp=1, traps=[decimal.Inexact])


def _plain_decimal(real: Any) -> Any:
    if type(real).__module__ == "decimal":
        return _native_decimals().plus(real) if real.is_finite() else _NO_TWIN
    return _native_decimals().divide(*real.as_integer_ratio())


def _plain_time(key: Any) -> Any:
    """What may equal an instance of a subclass, or a datetime whose zone has rules or a name."""
    try:
        if isinstance(key, datetime.timedelta):
            twin = datetime.timedelta(key.days, key.seconds, key.microseconds)
            return twin if twin // twin.resolution in _INT64 else _NO_TWIN
        if not isinstance(key, datetime.datetime):
            return datetime.date(key.year, key.month, key.day)
        wall = datetime.datetime(key.year, key.month, key.day, key.hour, key.minute, key.second,
                                 key.microsecond)
        if (offset := key.utcoffset()) is None:
            return wall
        fraction = datetime.timedelta(microseconds=offset.microseconds)
        return (wall - fraction).replace(tzinfo=datetime.timezone(offset - fraction))
    except (ArithmeticError, TypeError, ValueError):
        return _NO_TWIN


def _has_stable_hash(key: Any) -> bool:
    """Identity hashes vary, and so may any hash of the user's, which can be built on them."""
    kind: Any = type(key)
    if kind in (tuple, frozenset):
        return all(map(_has_stable_hash, key))
    if key is None:
        return sys.version_info >= (3, 12)
    if kind in _BASES or kind in _CALENDAR or kind.__module__ in ("decimal", "fractions"):
        return bool(key == key)  # a NaN is hashed by its identity
    return kind is bool or kind.__hash__ is enum.Enum.__hash__


def unpack(record: Any) -> tuple[Any, Any]:
    """A record as a key and a value, or the error that unpacking it gives."""
    key, value = record
    return key, value


def place(answer: Any, partitions: int) -> int:
    """The partition that a partition function's answer stands for."""
    return operator.index(answer) % partitions


def footprint(state: Any, depth: int = _SAMPLED_DEPTH) -> int:
    """Roughly how many bytes a state holds, judged by the first few items of each container."""
    size = sys.getsizeof(state, 0)
    if depth == 0:
        return size
    if isinstance(state, dict):
        items: Any = itertools.chain.from_iterable(dict.items(state))
        count = 2 * len(state)
    elif isinstance(state, (list, tuple, set, frozenset)):
        items, count = state, len(state)
    else:
        attributes = getattr(state, "__dict__", None)
        return size + (footprint(attributes, depth) if type(attributes) is dict else 0)

    sample = [footprint(item, depth - 1) for item in itertools.islice(items, _SAMPLED_ITEMS)]
    return size + sum(sample) * count // max(len(sample), 1)


def sums_are_plain() -> bool:
    """Whether this interpreter's sum() adds floats one by one, with no care for rounding."""
    return sum([1e100, 1.0, -1e100]) == 0.0
