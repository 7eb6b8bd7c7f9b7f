"""Where the objects that a function did not make may go, and which of them it may change.

conduct.py reads the code and tells a Survey of each call and store. Order is ignored. Variables are
kept apart, and all containers are taken for one, the heap. Code that cannot be read, and a library
that purity.py does not list, may do anything.
"""

import collections
import functools
import gc
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import (BuiltinFunctionType, FunctionType, MemberDescriptorType, MethodType,
                   MethodWrapperType, ModuleType)
from typing import Any, NamedTuple

from rddfs import LIBRARY
from rddfs.capture import instances, references
from rddfs.compiler.safety import purity
from rddfs.compiler.safety.purity import Habit
from rddfs.worker import callouts

ARGUMENT = 1  # the first bit of a set of origins; each outside object then has two

_MOST_INSTALLED_CODE = 24_000  # bytes of bytecode; reading more would delay every script's start
_CACHED_FUNCTION = type(functools.cache(len))
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_WRAPPED_METHODS = (classmethod, staticmethod)
UNKNOWN: Any = object()

too_large: set[str] = set()  # installed packages


class Value(NamedTuple):
    origins: int = 0  # the arguments and outside objects that it may be, or be a part of
    known: Any = UNKNOWN  # the one object that it is


class TooLarge(Exception):
    """The installed package that it names."""


def package_of(value: Any) -> str:
    return purity.module_of(value).partition(".")[0]


def is_installed(value: Any) -> bool:
    """Whether a function, class or module is neither the user's nor a function of ours."""
    if type(value) is not FunctionType:
        return callouts.is_library(value)
    module = sys.modules.get(value.__globals__.get("__name__", ""))
    return (module is not None and callouts.is_library(module)
            and not value.__code__.co_filename.startswith(LIBRARY))


def is_readable(value: Any) -> bool:
    """Whether its code is to be read: the user's, or that of a small package that is all Python."""
    package = package_of(value)
    return not is_installed(value) or (package not in ("rddfs", "pyspark", *too_large)
                                       and purity.is_pure_python(package))


def _is_written(member: object) -> bool:
    """Whether it is a function to be read, which no dataclass or named tuple has made."""
    return (type(member) is FunctionType and is_readable(member)
            and not instances.is_generated(member)
            and not package_of(member).startswith("namedtuple_"))


def _is_code(value: object) -> bool:
    return isinstance(value, (type, ModuleType)) or type(value).__module__ in (
        "builtins", "functools", "numpy") and callable(value)


def parts_of(root: object) -> Iterator[Any]:
    """All that data leads to, but for scalars. It goes a level at a time, for large tables."""
    level, seen = [root], {id(root)}
    while level:
        found = gc.get_referents(*level)
        level = []
        for part in () if purity.SCALARS.issuperset(map(type, found)) else found:
            if type(part) not in purity.SCALARS and id(part) not in seen:
                seen.add(id(part))
                if type(part) not in (tuple, frozenset):
                    yield part
                if _is_data(type(part)):
                    level.append(part)


@functools.lru_cache(maxsize=1024)
def _is_data_type(kind: type) -> bool:
    if (package_of(kind), kind.__name__) in (("argparse", "Namespace"), ("pyspark", "Row")):
        return True
    built_in = {*purity.CONTAINERS, *purity.SCALARS, tuple, frozenset, object}
    return not issubclass(kind, type) and not purity.is_steady(kind) and all(
        base in built_in or package_of(base) in ("abc", "typing") or is_readable(base)
        for base in kind.__mro__)


def _is_data(kind: Any) -> bool:
    """Whether only code that is read here, or a container's methods, can change its instances."""
    return _is_data_type(kind)


def changeable_parts(root: object) -> frozenset[int] | None:
    """The ids of all that could change in it, or None unless that is all plain data."""
    parts = [root, *parts_of(root)] if _is_data(type(root)) else [root]
    changeable = list(filter(_can_change, parts))
    if any(hasattr(type(each), "__rddfs_lend__") for each in parts) or not all(
            _is_data(type(each)) for each in changeable):
        return None
    return frozenset(map(id, changeable))


def _can_change(value: object) -> bool:
    kind = type(value)
    return not (_is_code(value) or purity.is_steady(kind) or isinstance(value, (tuple, frozenset))
                or instances.kind_of(kind) == "f" or hasattr(kind, "__rddfs_lend__"))


class Survey:
    """The facts so far. They only grow, and each function is read again until they stop."""

    def __init__(self, classes: Iterable[type]) -> None:
        self.heap = 0
        self.changed = 0
        self.variables: collections.Counter[tuple[FunctionType, str]] = collections.Counter()
        self.facts: set[str] = set()  # the fields of Conduct that hold
        self.functions: dict[FunctionType, None] = {}
        self.classes: dict[type, None] = {}
        self.shared_names: set[str] = set()  # of the attributes of classes and functions
        self.identities: set[int] = set()  # of the outside objects that equal only themselves
        self.given: set[int] = set()  # of those that cannot change, and may be in the result
        self.drained: list[object] = []  # generators that are never dropped unfinished
        self._others = [cls for cls in classes if is_readable(cls)]  # which records may have
        self._roots: dict[int, tuple[int, list[Any]]] = {}  # its bit, and what in it can change
        self._fields: set[str] = set()  # of outside instances, which may hold functions
        self._deep = 0  # the bits of the roots that have parts that can change
        self.instances = 0  # and those that are or hold instances
        self._installed_code = 0
        self._objects: dict[int, Value] = {}
        self._loose: dict[object, Value] = {}  # what may be called with anything

    def state(self) -> object:
        return (self.heap, self.changed, self.variables.total(), len(self.functions),
                len(self._loose), len(self.classes), self.instances, len(self.facts))

    def parts(self, origins: int) -> int:
        """Of what is taken out of an object."""
        whole = sum(bit for bit, _ in self._roots.values())
        return origins & ~whole | (origins & self._deep) << 1 | self.heap

    def store(self, *origins: int) -> None:
        self.heap = functools.reduce(int.__or__, origins, self.heap)

    def give_up(self) -> None:
        """Some code may do anything with what it can get at."""
        self.facts.update(("keeps_state", "has_effects", "is_opaque"))

    def objects(self, origins: int) -> dict[int, object]:
        return {id(part): part for bit, parts in self._roots.values() if origins & 3 * bit
                for part in parts}

    # Objects from outside

    def _root(self, value: object) -> int:
        bit, parts = 2 << 2 * len(self._roots), [value]
        self._roots[id(value)] = bit, parts
        kinds = {type(value)}
        for part in parts_of(value) if _is_data(type(value)) else ():
            if type(part) not in kinds or callable(part):
                kinds.add(type(part))
                self._meet(part)
            if _can_change(part):
                parts.append(part)
            self._note_identity(part)
        self._meet(value)
        self._note_identity(value)
        if len(parts) > 1:
            self._deep |= bit
        if any(kind in self.classes for kind in kinds):
            self.instances |= 3 * bit
        if any(issubclass(kind, collections.defaultdict) for kind in kinds):
            self.changed |= bit  # when it is only read
        return bit if parts[1:] or _can_change(value) else 0

    def _note_identity(self, value: Any) -> None:
        kind: Any = type(value)
        is_sentinel = kind is object or kind is float and value != value
        if is_sentinel or kind.__eq__ is object.__eq__ and kind in self.classes:
            self.identities.add(id(value))
        if is_sentinel:
            self.given.add(id(value))

    def _meet(self, part: Any) -> None:
        kind = type(part)
        if _is_code(part):
            self.let_go(self.outside(part))
        elif hasattr(kind, "__rddfs_lend__"):
            pass  # Tasks only add to it.
        elif package_of(kind) == "logging":
            self.facts.add("has_effects")
        elif hasattr(kind, "__rddfs_constant__"):
            self.store(self.outside(part.value).origins)
        elif _is_data(kind) or purity.is_steady(kind):
            self.add_class(kind)
            if instances.kind_of(kind) in ("o", "f", "t"):
                self._fields.update(instances.fields_of(part))
        else:
            self.give_up()
            self.changed |= max(bit for bit, _ in self._roots.values())

    def outside(self, value: Any) -> Value:
        if type(value) in purity.SCALARS:
            self._note_identity(value)
            return Value(0, value)
        if id(value) not in self._objects:
            self._objects[id(value)] = Value(0, value)
            if value is sys.stdout or value is sys.stderr:
                self.facts.add("has_effects")
            elif isinstance(value, type):
                self.add_class(value)
            elif not _is_code(value) and not hasattr(type(value), "__rddfs_constant__"):
                self._objects[id(value)] = Value(self._root(value), value)
        return self._objects[id(value)]

    def add_class(self, cls: type) -> None:
        if cls in self.classes or not is_readable(cls):
            return
        self.classes[cls] = None
        if not _is_data(cls) and not purity.is_steady(cls) and not issubclass(cls, BaseException):
            self.give_up()
        for base in cls.__bases__:
            self.add_class(base)
        fields = getattr(cls, "__dataclass_fields__", ())
        for name, member in list(vars(cls).items()):
            if name == "__del__":
                self.facts.add("has_finalisers")
            if not name.startswith("_") or not name.endswith("_"):
                if not hasattr(member, "__get__") and name not in fields:
                    self.shared_names.add(name)
            elif name not in _CONSTRUCTORS and "annotate" not in name:
                function = member.__func__ if type(member) in _WRAPPED_METHODS else member
                if _is_written(function):
                    self.let_go(Value(0, function))  # Python calls it unasked.

    def members(self, name: str, of_record: bool) -> list[Any]:
        """What the classes have by that name."""
        for cls in self._others if of_record else ():
            if hasattr(cls, name):
                self.add_class(cls)
        return [vars(cls)[name] for cls in list(self.classes) if name in vars(cls)
                and not isinstance(vars(cls)[name], MemberDescriptorType)
                and type(vars(cls)[name]).__name__ not in ("_tuplegetter", "getset_descriptor")]

    # Calls

    def let_go(self, value: Value) -> int:
        """For a value that goes where it is not followed: a function may then get anything."""
        known = value.known
        if isinstance(known, ModuleType):
            self.give_up()
        elif hasattr(type(known), "__rddfs_constant__"):
            self.store(self.outside(known.value).origins)
        elif known is not UNKNOWN and callable(known):
            if type(known) is FunctionType and not references.is_importable(known):
                self.given.add(id(known))
            is_bound = type(known) in (MethodType, BuiltinFunctionType, MethodWrapperType)
            self._loose.setdefault((id(known.__self__), known.__name__) if is_bound else id(known),
                                   value)
        return value.origins

    def call_loose(self) -> None:
        if "is_opaque" in self.facts:
            self.changed |= self.heap
            for name in {name for cls in self.classes for name in vars(cls)} - {*_CONSTRUCTORS}:
                for member in self.members(name, False) if not name.startswith("_") else ():
                    self.store(self.bind(member, Value(self.heap)))
        for value in list(self._loose.values()):
            anything = Value(self.heap)
            is_special = str(getattr(value.known, "__name__", "")).startswith("__")
            first = Value(self.heap | self.instances | ARGUMENT) if is_special else anything
            self.store(self.call(value, [first], {"": anything}))

    def call(self, callee: Value, arguments: Sequence[Value], keywords: dict[str, Value]) -> int:
        """The keyword "" stands for any argument. Gives the origins of the result."""
        known, kind = callee.known, type(callee.known)
        if _is_written(known):
            return self._call_function(known, arguments, keywords)
        if kind is FunctionType and is_readable(known):
            return self._call_library(Habit.SELECTS, arguments[1:], keywords)
        if kind is FunctionType:  # It may wrap one of the user's.
            for part in gc.get_referents(*known.__closure__ or ()):
                self.store(self.let_go(self.outside(part)))
                if package_of(known) == "contextlib":
                    self.drained.append(part)
        if kind in (MethodType, BuiltinFunctionType, MethodWrapperType) and not (
                known.__self__ is None or _is_code(known.__self__)):
            owner = self.outside(known.__self__)
            if kind is MethodType and is_readable(known.__func__):
                return self.call(Value(0, known.__func__), [owner, *arguments], keywords)
            return self.call_method(owner, known.__name__, arguments, keywords)
        if kind is MethodType:
            return self.call(Value(0, known.__func__), [self.outside(known.__self__), *arguments],
                             keywords)
        if kind is functools.partial:
            return self.call(self.outside(known.func), [*map(self.outside, known.args), *arguments],
                             {name: self.outside(each) for name, each in known.keywords.items()}
                             | keywords)
        if kind is _CACHED_FUNCTION and is_readable(known.__wrapped__):
            if id(known) not in self._roots:  # What it gives, it gives again.
                self._roots[id(known)] = 2 << 2 * len(self._roots), [known]
            return (self.call(Value(0, known.__wrapped__), arguments, keywords)
                    | self._roots[id(known)][0] << 1)
        if isinstance(known, type) and known in self.classes:
            return self._construct(known, arguments, keywords)
        if kind.__name__ == "methodcaller" and arguments:
            maker, given = known.__reduce__()
            name, *rest = list(getattr(maker, "args", [])) + list(given)
            return self.call_method(arguments[0], name, [*map(self.outside, rest)], {})
        if known is not UNKNOWN and type(known) in self.classes:
            return self.call_method(callee, "__call__", arguments, keywords)
        if (known is min or known is max) and len(arguments) == 1:
            return self._call_library(Habit.COPIES, arguments, keywords) | self.heap
        if known is id:
            self.facts.update(("compares_objects", "compares_addresses"))
        if known is not UNKNOWN and (_is_code(known) or purity.is_steady(kind)):
            return self._call_library(purity.habit_of(known), arguments, keywords)
        self.store(callee.origins)
        return self._call_library(Habit.SELECTS, arguments, keywords)

    def _call_function(self, function: FunctionType, arguments: Sequence[Value],
                       keywords: dict[str, Value]) -> int:
        code = function.__code__
        if function not in self.functions:
            self._add_function(function)
        names = code.co_varnames[:code.co_argcount + code.co_kwonlyargcount]
        given = [*zip(names[:code.co_argcount], arguments), *keywords.items(),
                 *(("", each) for each in arguments[code.co_argcount:])]
        for name, value in given:
            origins = self.let_go(value)
            if name not in names:
                self.store(origins)
            for each in [name] if name in names else names[len(arguments):]:
                self.variables[function, each] |= origins
        return self.variables[function, "return"]

    def _add_function(self, function: FunctionType) -> None:
        code = function.__code__
        self.functions[function] = None
        self.shared_names.update(vars(function))
        if is_installed(function):
            self._installed_code += len(code.co_code)
            if self._installed_code > _MOST_INSTALLED_CODE:
                raise TooLarge(package_of(function))
        defaults = zip(reversed(code.co_varnames[:code.co_argcount]),
                       reversed(function.__defaults__ or ()))
        for name, value in *defaults, *(function.__kwdefaults__ or {}).items():
            self.variables[function, name] |= self.let_go(self.outside(value))

    def _construct(self, cls: type, arguments: Sequence[Value], keywords: dict[str, Value]) -> int:
        self._call_library(Habit.READS, arguments, keywords)
        methods = [getattr(cls, name, None) for name in _CONSTRUCTORS]
        if not _is_written(getattr(cls, "__init__")):
            self.store(*(each.origins for each in (*arguments, *keywords.values())))
        for field in getattr(cls, "__dataclass_fields__", {}).values():
            for default in field.default, field.default_factory:
                if default is not sys.modules["dataclasses"].MISSING:
                    self.store(self.let_go(self.outside(default)))
        for default in getattr(cls, "_field_defaults", {}).values():
            self.store(self.let_go(self.outside(default)))

        results = [self.call(Value(0, each), [Value(), *arguments], keywords)
                   for each in filter(_is_written, methods)]
        return functools.reduce(int.__or__, results, 0)

    def _call_library(self, habit: Habit, arguments: Sequence[Value],
                      keywords: dict[str, Value]) -> int:
        values = [*arguments, *keywords.values()]
        given = functools.reduce(int.__or__, map(self.let_go, values), 0)
        if habit is Habit.REPORTS:
            self.facts.add("has_effects")
        if habit is Habit.UNKNOWN:
            self.give_up()
        if habit is Habit.CHANGES and values:
            self.changed |= values[0].origins
        if habit in (Habit.READS, Habit.REPORTS):
            if any(each.known is not UNKNOWN and callable(each.known) for each in values):
                self.store(self.parts(given))
            return 0
        self.store(self.parts(given), *(each.origins for each in keywords.values()))
        if habit is Habit.COPIES:
            return 0
        self.store(given)
        return self.heap

    def call_method(self, owner: Value, name: str, arguments: Sequence[Value],
                    keywords: dict[str, Value]) -> int:
        """Of an object whose class is not known, or is a library's."""
        known, result = owner.known, 0
        if hasattr(type(known), "__rddfs_lend__") or purity.is_steady(type(known)) and (
                known is not UNKNOWN) or known is sys.stdout or known is sys.stderr:
            return self._call_library(Habit.READS, arguments, keywords)

        members = self.members(name, bool(owner.origins & ARGUMENT))
        for member in members:
            if type(member) is FunctionType:
                result |= self.call(Value(0, member), [Value(owner.origins), *arguments], keywords)
            else:
                result |= self.call(Value(self.bind(member, owner)), arguments, keywords)
        is_foreign = not (members or name in self._fields or purity.is_familiar_method(name))
        if owner.origins & ARGUMENT and is_foreign:
            self.store(owner.origins)
            self.give_up()

        given = functools.reduce(int.__or__, map(self.let_go, (*arguments, *keywords.values())), 0)
        if name in purity.CHANGING_METHODS:
            self.changed |= owner.origins
            self.store(self.parts(given) if name in ("update", "extend") else given)
        elif name in purity.COPYING_METHODS:
            self.store(*(self.parts(each) for each in (owner.origins, given)))
            return result
        elif not purity.is_familiar_method(name):
            self.store(given)  # It may be a function in a field.
        return result | self.parts(owner.origins) | (given if name in ("get", "pop") else 0)

    def bind(self, member: Any, owner: Value) -> int:
        """The origins of an attribute that an instance has from its class."""
        if isinstance(member, (property, functools.cached_property)):
            getter = member.fget if isinstance(member, property) else member.func
            if isinstance(member, property) and member.fset:
                self.let_go(self.outside(member.fset))
            return self.call(self.outside(getter), [Value(owner.origins)], {})
        if isinstance(member, (FunctionType, classmethod, staticmethod)):
            self.store(owner.origins)
            member = getattr(member, "__func__", member)
        return self.let_go(self.outside(member))
