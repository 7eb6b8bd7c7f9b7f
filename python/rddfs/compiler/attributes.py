"""Reads and writes attributes, and finds the methods that are called."""

import functools
from collections.abc import Callable, Sequence
from types import FunctionType

from rddfs.capture import instances
from rddfs.compiler import classes, methods, outside, stdlib
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Attempt, Graph
from rddfs.compiler.operands import (Constant, Inline, Keywords, Operand, Register, Unsupported,
                                     Virtual)
from rddfs.compiler.sites import Access
from rddfs.worker import callouts

_DESCRIPTORS = (FunctionType, property, classmethod, staticmethod)

# Is given a class, its member and the instance.
Use = Callable[[Constant, Constant, Operand], Operand]


def _own_member(graph: Graph, cls: Constant, name: str) -> Constant | None:
    """A method, property or value that the user's code gave the class."""
    member = outside.class_member(graph, cls, name)
    if member is None or name in instances.field_names(cls.value):
        return None
    if type(member.value) is FunctionType:
        is_read = member.value.__code__ in graph.effects.installed
        return member if is_read or not callouts.is_library(member.value) else None
    return member if type(member.value) in _DESCRIPTORS or not hasattr(
        member.value, "__get__") else None


def _by_class(graph: Graph, owner: Operand, name: str, use: Use,
              otherwise: Callable[[], Operand]) -> Operand:
    """Tries the classes that have such a member, where no field of the instance hides it."""
    effects = graph.effects
    may_hide = name in effects.initialised or name in effects.assigned
    cls = owner.cls if isinstance(owner, Register) else None
    if isinstance(owner, Constant) and outside.is_plain_object(owner.value):
        cls = outside.class_of(graph, owner)
        may_hide = name in getattr(owner.value, "__dict__", ())
    if cls and not may_hide:
        member = _own_member(graph, cls, name)
        if member is None:
            return otherwise()
        if isinstance(owner, Constant) or type(member.value) in _DESCRIPTORS:
            return use(cls, member, owner)

    def trying(rest: list[Constant]) -> Operand:
        if not rest or isinstance(owner, Constant) and not instances.kind_of(type(owner.value)):
            return otherwise()
        each, found = rest[0], _own_member(graph, rest[0], name)
        if found is None:
            return trying(rest[1:])
        member = found
        return graph.choose(
            functools.partial(graph.branch, classes.is_class(graph, owner, each, name)),
            lambda: use(each, member, classes.as_instance(graph, owner, each)),
            lambda: trying(rest[1:]))

    return trying([cls] if cls and isinstance(owner, Register) else classes.known())


def _bind(graph: Graph, cls: Constant, member: Constant, instance: Operand) -> Operand:
    """instance.member"""
    kind = type(member.value)
    if kind is property and member.value.fget:
        return graph.call(outside.derive(graph, member, getattr, "fget"), [instance])
    if kind is staticmethod:
        return outside.derive(graph, member, getattr, "__func__")
    if kind not in _DESCRIPTORS:
        return member

    function = member if kind is FunctionType else outside.derive(graph, member, getattr,
                                                                  "__func__")
    first = cls if kind is classmethod else graph.copy(instance)
    return Inline(lambda arguments, keywords: graph.call(function, [first, *arguments], keywords),
                  lambda: graph.call_out("{0}.__get__({1})", [function, first]))


def _minding_none(graph: Graph, owner: Operand, name: str, attempt: Attempt) -> Attempt:
    """Lets `except AttributeError` catch a search that found nothing, without CPython."""
    def checked() -> Operand:
        if not graph.context.in_try or name.startswith("__") or (
                isinstance(owner, Constant) and owner.value is not None):
            return attempt()
        failed, done = Label(), Label()  # Any attempt fails on None, and only then is that asked.
        result = graph.attempt(attempt, failed)
        graph.jump(done)
        graph.place(failed)
        failure = graph.emit("catch")
        graph.emit("not_none", owner)
        graph.end("raise", failure)
        graph.place(done)
        return result

    return checked


def read(graph: Graph, owner: Operand, name: str) -> Operand:
    if isinstance(owner, Constant) and (stored := outside.attribute(graph, owner, name)):
        return stored
    value = graph.settle(owner)

    def natively() -> Operand:
        attempts: list[Attempt] = [functools.partial(handler, graph, value)
                                   for handler in stdlib.attributes(name)]
        # A record's `day` or `port` is a field. To try a date or a URL first would build it whole.
        is_record = isinstance(value, Register) and value.is_record
        attempts.insert(0 if is_record else len(attempts),
                        lambda: graph.emit("field", value, Constant(name)))
        return graph.operation(f"{{0}}.{name}", [value], *(
            _minding_none(graph, value, name, attempt) for attempt in attempts))

    if name in methods.METHODS or name in methods.PATTERN_METHODS:
        if isinstance(value, Constant) and methods.has_methods(value.value):
            bound = method(graph, value, name)
            assert isinstance(bound, Virtual)
            bound.make = natively
            return bound
    return _by_class(graph, value, name, functools.partial(_bind, graph), natively)


def method(graph: Graph, owner: Operand, name: str) -> Operand:
    """owner.name, which is about to be called."""
    if isinstance(owner, Constant) and (stored := outside.attribute(graph, owner, name)):
        return stored
    value = graph.settle(owner)

    def call(arguments: Sequence[Operand], keywords: Keywords) -> Operand:
        def of_class(cls: Constant, member: Constant, instance: Operand) -> Operand:
            return graph.call(_bind(graph, cls, member, instance), arguments, keywords)

        def by_name() -> Operand:
            return methods.call(graph, value, name, arguments, keywords,
                                functools.partial(_minding_none, graph, value, name))

        def of_field() -> Operand:
            if name not in graph.callable_fields:
                return by_name()
            return graph.guarded(lambda: graph.emit("field", value, Constant(name)),
                                 lambda field: graph.call(field, arguments, keywords), by_name)

        return _by_class(graph, value, name, of_class, of_field)

    bound = Inline(call)
    bound.takes_spreads = True
    return bound


def write(graph: Graph, owner: Operand, name: str, value: Operand) -> None:
    target, stored = graph.settle(owner), graph.settle(value)
    known = target.cls if isinstance(target, Register) else None

    def put(cls: Constant) -> Operand:
        if instances.kind_of(cls.value) != "o" or not classes.stores(cls.value, name):
            raise Unsupported(f"it assigns to .{name}")
        if not known:
            graph.check(classes.is_class(graph, target, cls))
        return graph.change("put_field", target, Constant(name), stored)

    attempts: list[Attempt] = [functools.partial(put, cls)
                               for cls in ([known] if known else classes.known())]
    if not known:
        attempts.append(lambda: graph.change("set_field", target, Constant(name), stored))
    graph.operation(f"{{0}}.{name} = {{1}}", [target, stored], *attempts, access=Access.USER)
