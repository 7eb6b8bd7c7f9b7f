"""The user's own types: making instances, and finding out which class one has.

A step is lowered without knowing what its records are. So code that needs the class tries each one
that the script has used so far, and leaves any other to CPython.
"""

import abc
import dataclasses
import enum
import functools
import inspect
import operator
import sys
import typing
from collections.abc import Callable, Iterable, Sequence
from types import FunctionType, MemberDescriptorType, UnionType
from typing import Any

from rddfs import _engine
from rddfs.capture import classes, instances, references
from rddfs.capture.references import Reference
from rddfs.compiler import constants, outside
from rddfs.compiler.graph import Attempt, Graph
from rddfs.compiler.operands import (MISSING, NONE, TRUE, Constant, Inline, Items, Keywords,
                                     Operand, Register, Unsupported, describe)

_MOST_KNOWN = 16
_TYPES = [path for path in _engine.TYPES if path]

_known: dict[type, Constant] = {}


def remember(types: Iterable[type]) -> None:
    for cls in types:
        if (cls not in _known and len(_known) < _MOST_KNOWN
                and instances.kind_of(cls) in ("o", "f", "t") and instances.layout(cls)):
            # Records bring their class by its identity, so that is the one to use.
            by_identity = Reference(classes.identify(cls)).then(
                references.applied, classes.resolve) if classes.is_known(cls) else None
            _known[cls] = Constant(cls, by_identity)


def known() -> list[Constant]:
    return list(_known.values())


def _shape(cls: type, names: Iterable[str] = ()) -> Constant:
    return Constant(constants.Shape(instances.describe(cls, names)))


def is_class(graph: Graph, value: Operand, cls: Constant, without: str = "") -> Operand:
    """Whether it is a native instance of just that class, with no field of that name."""
    return graph.test("is_class", value, _shape(cls.value), Constant(without))


def as_instance(graph: Graph, value: Operand, cls: Constant) -> Register:
    instance = Register(cls=cls)
    graph.move(instance, value)
    return instance


def stores(cls: type, name: str) -> bool:
    """Whether assigning the attribute just stores it in an instance."""
    member = getattr(cls, name, None)
    if isinstance(member, MemberDescriptorType):
        return True
    return bool(cls.__dictoffset__) and not hasattr(member, "__set__") and not name.startswith("__")


# Making instances


def _build(graph: Graph, cls: Constant, fields: Keywords) -> Register:
    instance = Register(cls=cls)
    graph.add("build_instance", _shape(cls.value, fields), *fields.values(), out=instance)
    return instance


def _bound(cls: type, names: Sequence[str], positional: int, arguments: Sequence[Operand],
           keywords: Keywords) -> Keywords:
    given = dict(zip(names[:positional], arguments))
    if len(given) < len(arguments) or given.keys() & keywords.keys() or keywords.keys() - {*names}:
        raise Unsupported(f"it calls {describe(cls)} with the wrong arguments")
    return given | keywords


def _default(graph: Graph, cls: Constant, table: str, name: str) -> Constant:
    entries = outside.derive(graph, cls, getattr, table)
    return outside.derive(graph, entries, operator.getitem, name)


def _make_tuple(graph: Graph, cls: Constant, arguments: Sequence[Operand],
                keywords: Keywords) -> Operand:
    names = cls.value._fields
    given = _bound(cls.value, names, len(names), arguments, keywords)
    new = outside.derive(graph, cls, getattr, "__new__")
    defaults = outside.derive(graph, new, getattr, "__defaults__")
    for place, name in enumerate(names, -len(names)):
        if name not in given and -place > len(defaults.value or ()):
            raise Unsupported(f"it calls {describe(cls.value)} without {name}")
        if name not in given:
            given[name] = outside.derive(graph, defaults, operator.getitem, place)
    return _build(graph, cls, {name: given[name] for name in names})


def _make_dataclass(graph: Graph, cls: Constant, arguments: Sequence[Operand],
                    keywords: Keywords) -> Operand:
    fields, code = dataclasses.fields(cls.value), cls.value.__init__.__code__
    names = code.co_varnames[1:code.co_argcount + code.co_kwonlyargcount]
    if ({*names} != {field.name for field in fields if field.init}
            or not all(stores(cls.value, field.name) for field in fields)):
        raise Unsupported(f"{describe(cls.value)} has fields that are not simply stored")

    given = _bound(cls.value, names, code.co_argcount - 1, arguments, keywords)
    values: Keywords = {}
    for field in fields:
        entry = _default(graph, cls, "__dataclass_fields__", field.name)
        if field.name in given:
            values[field.name] = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            values[field.name] = graph.call(
                outside.derive(graph, entry, getattr, "default_factory"), [])
        elif field.init and field.default is not dataclasses.MISSING:
            values[field.name] = outside.derive(graph, entry, getattr, "default")
        elif field.init or field.default is not dataclasses.MISSING:
            raise Unsupported(f"it calls {describe(cls.value)} without {field.name}")

    instance = _build(graph, cls, values)
    if "__post_init__" in code.co_names:
        if instances.kind_of(cls.value) == "f" and graph.effects.is_opaque:
            raise Unsupported(f"{describe(cls.value)} is frozen, but __post_init__ may change it")
        graph.call(_method(graph, cls, "__post_init__"), [instance])
    return instance


def _method(graph: Graph, cls: Constant, name: str) -> Constant:
    member = outside.class_member(graph, cls, name)
    if member is None or type(member.value) is not FunctionType:
        raise Unsupported(f"{describe(cls.value)}.{name} is not a plain method")
    return member


def is_enum(value: Any) -> bool:
    return type(value) is enum.EnumType and bool(value.__members__)


def find_member(graph: Graph, text: str, cls: Constant, table: str, key: Operand) -> Operand:
    """Looks in one of an enum's own dicts."""
    members, key = outside.derive(graph, cls, getattr, table), graph.settle(key)
    return graph.operation(text, [cls, key], lambda: graph.emit("get", members, key, MISSING))


def make(graph: Graph, cls: Constant, arguments: Sequence[Operand], keywords: Keywords) -> Operand:
    """cls(*arguments, **keywords)"""
    kind = instances.kind_of(cls.value)
    if is_enum(cls.value) and len(arguments) == 1 and not keywords:
        return find_member(graph, "{0}({1})", cls, "_value2member_map_", arguments[0])
    if typing.is_typeddict(cls.value):
        return graph.call(Constant(dict), arguments, keywords)
    if kind is None or not instances.layout(cls.value) or inspect.isabstract(cls.value) or (
            instances.is_parsed_url(cls.value)):
        raise Unsupported(f"it calls {describe(cls.value)}")
    remember([cls.value])
    if kind == "t":
        return _make_tuple(graph, cls, arguments, keywords)
    if kind == "r" and keywords and not arguments:
        return _build(graph, cls, keywords)
    if kind in ("o", "f") and instances.is_generated(cls.value.__init__):
        return _make_dataclass(graph, cls, arguments, keywords)
    if kind != "o":
        raise Unsupported(f"it calls {describe(cls.value)}")

    instance = _build(graph, cls, {})
    if cls.value.__init__ is not object.__init__ or arguments or keywords:
        graph.call(_method(graph, cls, "__init__"), [instance, *arguments], keywords)
    return instance


def with_fields(graph: Graph, cls: Operand, names: Operand, makers: Operand, /) -> Operand:
    """instances.with_fields()"""
    if not (isinstance(cls, Constant) and isinstance(names, Constant)
            and isinstance(makers, Constant) and instances.layout(cls.value)
            and all(type(name) is str and name.isidentifier() for name in names.value)):
        raise Unsupported("it copies an instance that is not a plain one")
    return _build(graph, cls, {
        name: graph.copy(graph.call(outside.derive(graph, makers, operator.getitem, place), []))
        for place, name in enumerate(names.value)})


def make_row(graph: Graph, cls: Constant, fields: Operand) -> Operand:
    """Row(**fields)"""
    return graph.emit("row_from_dict", _shape(cls.value), fields)


def inherited(graph: Graph, defining: Operand, instance: Operand, name: str) -> Operand:
    """super().name"""
    cls = getattr(instance, "cls", None) or (
        outside.class_of(graph, instance) if isinstance(instance, Constant) else None)
    if cls is None or not isinstance(defining, Constant) or defining.value not in cls.value.__mro__:
        raise Unsupported("it calls super() on an object of unknown class")
    order = outside.derive(graph, cls, getattr, "__mro__")
    start = order.value.index(defining.value) + 1
    for place, base in enumerate(order.value[start:], start):
        if base is object and name == "__init__":
            return Inline(_initialise_nothing)
        if name in vars(base):
            method = _method(graph, outside.derive(graph, order, operator.getitem, place), name)
            return Inline(lambda arguments, keywords: graph.call(
                method, [instance, *arguments], keywords))
    raise Unsupported(f"no base class has {name}")


def _initialise_nothing(arguments: Sequence[Operand], keywords: Keywords) -> Operand:
    if arguments or keywords:
        raise Unsupported("it gives arguments to object.__init__")
    return NONE


# Asking for the class


def _types_in(operand: Operand) -> tuple[type, ...]:
    if isinstance(operand, Items):
        return tuple(each for item in operand.items for each in _types_in(item))
    value = operand.value if isinstance(operand, Constant) else None
    if type(value) in (tuple, UnionType):
        return _types_in(Items(*map(Constant, getattr(value, "__args__", value) or ())))
    if type(value) not in (type, abc.ABCMeta):
        raise Unsupported("it tests for a type that is not a plain class")
    return (value,)


def _loaded_types() -> list[type]:
    paths = [path.split(":") for path in _TYPES]
    return [getattr(sys.modules[module], name) for module, name in paths if module in sys.modules]


def _type_test(graph: Graph, text: str, value: Operand, wanted: Operand,
               holds: Callable[[type, Any], bool]) -> Operand:
    value = graph.settle(value)

    def of_built_in() -> Operand:
        types = _types_in(wanted)
        loaded = _loaded_types()
        if len(loaded) < len(_TYPES) and any(each is object or type(each) is not type
                                             for each in types):
            graph.check(graph.has_type(value, *(cls.__name__ for cls in loaded)))
        return graph.has_type(value, *(cls.__name__ for cls in loaded if holds(cls, types)))

    def of_class(cls: Constant) -> Operand:
        types = _types_in(wanted)
        graph.check(is_class(graph, value, cls))
        return Constant(holds(cls.value, types))

    attempts = [functools.partial(of_class, cls) for cls in known()]
    return graph.operation(text, [value, wanted], of_built_in, *attempts, is_bool=True)


def look_up(graph: Graph, value: Operand, name: str) -> None:
    """Only raises, if the value has no such method."""
    names = tuple(cls.__name__ for cls in _loaded_types() if hasattr(cls, name))
    attempts = [lambda: graph.has_type(value, *names),
                *(functools.partial(is_class, graph, value, cls) for cls in known()
                  if hasattr(cls.value, name))]

    def checked(attempt: Callable[[], Operand]) -> Operand:
        graph.check(attempt())
        return NONE

    graph.operation(f"{{0}}.{name}", [value],
                    *(functools.partial(checked, each) for each in attempts))


def truths(graph: Graph, value: Operand) -> list[Attempt]:
    """An instance is true, unless its class has a say."""
    def of_class(cls: Constant) -> Operand:
        graph.check(is_class(graph, value, cls))
        return TRUE

    return [functools.partial(of_class, cls) for cls in known()
            if not any(hasattr(cls.value, name) for name in ("__bool__", "__len__"))]


def orderings(graph: Graph, method: str, operands: Sequence[Operand],
              compare: Callable[[list[Operand]], Operand]) -> list[Attempt]:
    """With order=True, two of one dataclass compare as tuples of their fields do."""
    def of_class(cls: Constant) -> Operand:
        names = [field.name for field in dataclasses.fields(cls.value) if field.compare]
        _method(graph, cls, method)
        if not all(stores(cls.value, name) for name in names):
            raise Unsupported(f"{describe(cls.value)} has fields that are not simply stored")
        for each in operands:
            graph.check(is_class(graph, each, cls))
        return compare([graph.settle(Items(*(graph.emit("field", each, Constant(name))
                                             for name in names))) for each in operands])

    return [functools.partial(of_class, cls) for cls in known()
            if instances.is_generated(vars(cls.value).get(method))
            and cls.value.__dataclass_params__.order]


def is_instance(graph: Graph, value: Operand, wanted: Operand, /) -> Operand:
    return _type_test(graph, "isinstance({0}, {1})", value, wanted, issubclass)


def has_type(graph: Graph, value: Operand, wanted: Operand, symbol: str) -> Operand:
    """type(value) is wanted, or =="""
    is_type = isinstance(wanted, Constant) and type(wanted.value) is type
    text = f"bool(type({{0}}) {symbol} {{1}})"
    if not is_type:
        return graph.call_out(text, [value, wanted])
    return _type_test(graph, text, value, wanted, lambda cls, types: cls in types)
