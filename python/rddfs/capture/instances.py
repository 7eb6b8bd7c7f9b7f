"""Says which classes' instances can be VALUE_INSTANCEs (engine/record/shape.h), and how.

An instance qualifies if its class and its fields are all that pickle would keep of it. A class is
named by "#" and its identity if it is the script's, and otherwise as "module:qualname".
"""

import abc
import copyreg
import datetime
import enum
import functools
import importlib
import sys
import time
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple

from rddfs.capture import bytecode, classes, closures, modules, sets

Fields = tuple[Any, ...]


class LibraryValue(NamedTuple):
    """An immutable type, whose instances are equal just if their classes and fields are."""

    names: tuple[str, ...]
    fields_of: Callable[[Any], Fields | None]  # None leaves that instance an object
    object_of: Callable[..., Any]  # is given the class, then the fields


def halves_of(number: int) -> Fields:
    """Of an IPv6 address, as in engine/native/types/ipv6_address.h."""
    return tuple(half - 2**63 for half in divmod(number, 2**64))


def _whole_of(high: int, low: int) -> int:
    return (high + 2**63 << 64) + low + 2**63


LIBRARY_VALUES: dict[str, LibraryValue] = {
    "ipaddress:IPv4Address": LibraryValue(
        ("ip",), lambda address: (int(address),), lambda cls, ip: cls(ip)),
    "ipaddress:IPv4Network": LibraryValue(
        ("ip", "prefixlen"), lambda network: (int(network.network_address), network.prefixlen)
        if type(network.prefixlen) is int else None,
        lambda cls, *fields: cls(fields)),
    "ipaddress:IPv6Address": LibraryValue(
        ("high", "low"), lambda address: None if address.scope_id else halves_of(int(address)),
        lambda cls, *halves: cls(_whole_of(*halves))),
    "ipaddress:IPv6Network": LibraryValue(
        ("high", "low", "prefixlen"),
        lambda network: (*halves_of(int(network.network_address)), network.prefixlen)
        if type(network.prefixlen) is int and not network.network_address.scope_id else None,
        lambda cls, high, low, prefix: cls((_whole_of(high, low), prefix))),
}


def _gmtime(*fields: int) -> time.struct_time:
    year, month, day, hour, minute, second, *_ = fields
    moment = datetime.datetime(year, month, day, hour, minute, second, tzinfo=datetime.UTC)
    return time.gmtime(moment.timestamp())


# How to make the struct sequences and their like, which only the machine takes apart.
_STRUCTS: dict[str, Callable[..., Any]] = {
    "t!isocalendar": lambda *fields: datetime.date.fromisocalendar(*fields).isocalendar(),
    "t!struct_time": lambda *fields: time.struct_time(fields),
    "t!gmtime": _gmtime,
    "o!set": sets.make,
    "o!zoned": lambda moment, zone: moment.replace(
        tzinfo=importlib.import_module("zoneinfo").ZoneInfo(zone)),
}
# From Python 3.15 these have a slot, which is False in all that the machine makes or takes.
_PARSED_URLS = ("urllib.parse:ParseResult", "urllib.parse:SplitResult")
_URL_SLOT = "_keep_empty"
# From Python 3.15 this is a dataclass's __doc__. It writes to the class, never to an instance.
_LAZY_DOCSTRING = "dataclasses:_AutoDocstring"
_ROW = "pyspark.sql.types:Row"
_HOOKS = frozenset({
    "__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__new__", "__del__",
    "__class__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__getnewargs__",
    "__getnewargs_ex__"})
_TUPLE_OWN = frozenset({"__new__", "__repr__", "__getnewargs__", "__replace__"})
_INERT = frozenset({"__annotate__", "__annotate_func__", "__class_getitem__", "__init_subclass__"})
_FROZEN_OWN = frozenset({"__setattr__", "__delattr__", "__getstate__", "__setstate__"})
IMMUTABLE_TYPE = 1 << 8  # in __flags__; only types written in C have it
_INT64 = range(-(2**63), 2**63)


def _path(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _is_importable(cls: type) -> bool:
    found: Any = None if cls.__module__ == "__main__" else sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is cls


def _bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base not in (object, tuple, Generic, abc.ABC)]


def is_generated(member: object) -> bool:
    """Whether @dataclass wrote a method."""
    return isinstance(member, types.FunctionType) and bytecode.is_generated(member.__code__)


def _is_named_tuple(cls: type) -> bool:
    """As namedtuple() or NamedTuple makes it, or with only ordinary methods added."""
    made = [base for base in _bases(cls) if "_field_defaults" in vars(base)]
    if len(made) != 1:
        return False
    own = vars(made[0])
    for base in _bases(cls):
        special = {name for name, member in vars(base).items()
                   if name.startswith("__") and (member is None or hasattr(member, "__get__"))}
        if special - _INERT - {"__doc__", "__dict__", "__weakref__", "__annotations_cache__"} - (
                _TUPLE_OWN if base is made[0] else set()):
            return False
        if base is not made[0] and vars(base).keys() & {"_fields", *own["_fields"]}:
            return False
    written = getattr(own.get("__repr__"), "__code__", None)
    return getattr(written, "co_qualname", "") == "namedtuple.<locals>.__repr__"


def _is_plain_value(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_plain_value, value))
    if type(value) is int:
        return value in _INT64
    if type(value) is str:
        return not any("\ud800" <= character <= "\udfff" for character in value)
    return value is None or type(value) in (bool, float, bytes)


def _is_plain_enum(cls: Any) -> bool:
    """Its members are equal only to themselves."""
    changed = {"name", "value", "__eq__", "__ne__", "__hash__", "__bool__", "__len__",
               *_HOOKS - {"__new__"}}
    return (cls._member_type_ is object and not issubclass(cls, enum.Flag)
            and not any(changed & vars(base).keys() for base in _bases(cls)
                        if base is not enum.Enum)
            and all(_is_plain_value(member._value_) and name.isidentifier()
                    for name, member in cls._member_map_.items()))


def _slots(cls: type) -> tuple[str, ...]:
    return tuple(name for base in reversed(_bases(cls)) for name, member in vars(base).items()
                 if isinstance(member, types.MemberDescriptorType))


def is_parsed_url(cls: type) -> bool:
    return _path(cls) in _PARSED_URLS and _slots(cls) == (_URL_SLOT,)


def _make_parsed_url(cls: Any, *fields: Any) -> Any:
    parsed = cls(*fields)
    setattr(parsed, _URL_SLOT, False)
    return parsed


def _dataclass_fields(cls: Any) -> list[Any]:
    return [field for field in cls.__dataclass_fields__.values()
            if field._field_type.name == "_FIELD"]


def _is_frozen(cls: Any) -> bool:
    own = vars(cls)
    return (all(is_generated(own.get(name)) for name in ("__setattr__", "__eq__", "__hash__"))
            and cls.__ne__ is object.__ne__
            and all(field.init and field.compare and field.hash is not False
                    for field in _dataclass_fields(cls)))


def _may_write(member: Any) -> bool:
    function = member.fget if isinstance(member, property) else member
    if isinstance(function, types.FunctionType):
        return function.__name__ != "__post_init__" and bytecode.sets_attributes(function.__code__)
    return (hasattr(member, "__get__") and not hasattr(member, "__set__")
            and type(member) not in (classmethod, staticmethod))


def _writes_to_itself(cls: type) -> bool:
    """As a cached_property does, even in a tuple or a frozen dataclass. A copy would lose that."""
    return any(_may_write(member) for base in _bases(cls) for member in vars(base).values()
               if _path(type(member)) != _LAZY_DOCSTRING)


def any_open_tuple(cls: type = tuple) -> bool:
    """Whether the user has a native named tuple that can be given attributes."""
    is_open = cls.__dictoffset__ and kind_of(cls) == "t" and (
        cls.__module__ == "__main__" or cls.__module__ in modules.loaded())
    return bool(is_open) or any(map(any_open_tuple, type.__subclasses__(cls)))


def _object_kind(cls: type) -> str | None:
    frozen = _is_frozen(cls) and not _writes_to_itself(cls)
    for base in _bases(cls):
        if any(not (frozen and name in _FROZEN_OWN and is_generated(vars(base)[name]))
               for name in _HOOKS & vars(base).keys()):
            return None
    slots = _slots(cls)
    if slots and (cls.__dictoffset__ or len(set(slots)) < len(slots) or any(
            not isinstance(getattr(cls, name), types.MemberDescriptorType) for name in slots)):
        return None
    return "f" if frozen else "o"


@functools.lru_cache(maxsize=1024)
def _kind_of(cls: type) -> str | None:
    if _path(cls) == _ROW or _path(cls) in LIBRARY_VALUES:
        return None if not _is_importable(cls) else "r" if _path(cls) == _ROW else "v"
    if cls in copyreg.dispatch_table or any(
            base.__flags__ & IMMUTABLE_TYPE for base in _bases(cls)):
        return None
    if type(cls) is enum.EnumType:
        return "e" if _is_plain_enum(cls) else None
    if issubclass(cls, tuple):
        is_plain = _is_named_tuple(cls) and not _slots(cls) and not _writes_to_itself(cls)
        return "t" if is_plain or is_parsed_url(cls) else None
    if str(cls.__module__).partition(".")[0] in {*sys.stdlib_module_names, "pyspark", "rddfs"}:
        return None
    return _object_kind(cls)


def kind_of(cls: Any) -> str | None:
    """The letter of its shape_kind, or None if its instances have to stay objects."""
    return _kind_of(cls) if type(cls) in (type, abc.ABCMeta, enum.EnumType) else None


def field_names(cls: Any) -> tuple[str, ...]:
    """The fields that every native instance has, in order. Those of "o" and "r" vary."""
    kind = kind_of(cls)
    if kind == "t":
        return tuple(cls._fields)
    if kind == "f":
        return tuple(field.name for field in _dataclass_fields(cls))
    if kind == "v":
        return LIBRARY_VALUES[_path(cls)].names
    return ("name", "value") if kind == "e" else ()


def fields_of(instance: Any) -> dict[Any, Any]:
    """Of an instance of kind "o", "f" or "t", by name."""
    cls = type(instance)
    if kind_of(cls) == "o" and cls.__dictoffset__:
        return dict(vars(instance))
    return {name: getattr(instance, name) for name in field_names(cls) or _slots(cls)
            if kind_of(cls) != "o" or hasattr(instance, name)}


def with_fields(cls: type, names: Sequence[str], makers: Sequence[Callable[[], Any]]) -> Any:
    """An instance of kind "o", without its __init__. The compiler knows this function."""
    instance: Any = object.__new__(cls)
    vars(instance).update((name, make()) for name, make in zip(names, makers))
    return instance


def describe(what: Any, names: Iterable[str] = ()) -> bytes:
    """A shape's description, for a class that kind_of() accepts or for a member of such an enum."""
    cls = what if isinstance(what, type) else type(what)
    by_name = not classes.is_known(cls) and _is_importable(cls)
    name = _path(cls) if by_name else "#" + classes.identify(cls).hex()
    member = "" if what is cls else " " + what._name_
    return "\0".join([f"{kind_of(cls)}{name}{member}", *names]).encode()


def class_of(description: bytes) -> Any:
    name = description[1:].partition(b"\0")[0].partition(b" ")[0]
    if name.startswith(b"#"):
        return classes.resolve(bytes.fromhex(name[1:].decode()))
    module, _, qualname = name.partition(b":")
    return closures.load_record(b"\x80\x04c%b\n%b\n." % (module, qualname))  # pickle's GLOBAL


def is_dataclass(description: bytes) -> bool:
    """Whether a shape has just a dataclass's fields, and no property hides one."""
    head, *names = description.decode().split("\0")
    cls: Any = class_of(description) if head[0] in "of" else None
    return (hasattr(cls, "__dataclass_fields__")
            and names == [field.name for field in _dataclass_fields(cls)]
            and not any(name not in _slots(cls) and hasattr(vars(base).get(name), "__set__")
                        for base in _bases(cls) for name in names))


def _is_known_everywhere(cls: type) -> bool:
    """A class that a task made is not: its records have to carry its definition."""
    if not classes.is_known(cls) and _is_importable(cls):
        return True
    try:
        return classes.is_attached(cls)
    except Exception:  # it cannot be pickled, which is an error only if a record has to be
        return False


def _storage(cls: type) -> str:
    """An `enum storage` of engine/extension/instance_class.c."""
    kind = kind_of(cls)
    if kind in ("e", "v") or is_parsed_url(cls):
        return "c"
    if kind in ("t", "r"):
        return kind
    return "d" if cls.__dictoffset__ else "s"


def _take_apart(instance: Any) -> tuple[bytes, Fields] | None:
    cls: Any = type(instance)
    if kind_of(cls) == "v":
        fields = LIBRARY_VALUES[_path(cls)].fields_of(instance)
        return None if fields is None else (_full_description(cls), fields)
    if is_parsed_url(cls):
        is_usual = getattr(instance, _URL_SLOT, None) is False
        return (_full_description(cls), tuple(instance)) if is_usual else None
    if kind_of(cls) == "f":
        return _full_description(cls), tuple(getattr(instance, name) for name in field_names(cls))
    if cls._member_map_.get(instance._name_) is not instance:  # made up by _missing_()
        return None
    return describe(instance, field_names(cls)), (instance._name_, instance._value_)


@functools.lru_cache(maxsize=1024)
def _full_description(cls: type) -> bytes:
    return describe(cls, field_names(cls))


def as_key(key: Any) -> tuple[bytes, Fields] | None:
    """The description and the fields of the native instance that is the same dict key, if any."""
    cls: Any = type(key)
    return _take_apart(key) if kind_of(cls) in ("f", "e", "v") and _layout(cls) else None


@functools.lru_cache(maxsize=1024)
def _layout(cls: Any) -> tuple[bytes, bytes, Any] | None:
    if not _is_known_everywhere(cls):
        return None
    helper: Any = field_names(cls) or _slots(cls)
    if kind_of(cls) == "e":
        parts = {id(member): _take_apart(member) for member in cls._member_map_.values()}
        return b"c", describe(cls), lambda member: parts.get(id(member))
    return (_storage(cls).encode(), _full_description(cls),
            _take_apart if _storage(cls) == "c" else helper)


def layout(cls: Any) -> tuple[bytes, bytes, Any] | None:
    """For taking instances apart: their storage, a description, and their slots or a function."""
    return _layout(cls) if kind_of(cls) else None


def maker(description: bytes) -> tuple[bytes, Any, tuple[str, ...]]:
    """For making instances: their storage, their class or a function, and their fields' names."""
    head, *names = description.decode().split("\0")
    if head in _STRUCTS:
        return b"c", _STRUCTS[head], ()
    cls = make = class_of(description)
    if kind_of(cls) != head[0]:
        raise TypeError(f"the class {cls.__qualname__} has changed since its records were made")
    if head[0] == "e":
        make = cls._member_map_.get  # of the name, with the value as a default that goes unused
    elif head[0] == "v":
        make = functools.partial(LIBRARY_VALUES[_path(cls)].object_of, cls)
    elif is_parsed_url(cls):
        make = functools.partial(_make_parsed_url, cls)
    return _storage(cls).encode(), make, tuple(map(sys.intern, names))
