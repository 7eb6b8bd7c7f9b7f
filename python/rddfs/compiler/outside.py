"""Reads and writes what is outside a function: globals, closures, and their attributes.

A name is a constant if no code that runs in the task assigns to it. If a worker has its own object
there, as in a module, the form gets a guard too. Any other name is looked up each time.
"""

import abc
import importlib
import operator
import re
import sys
import typing
from collections.abc import Callable
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from rddfs.capture import instances, references
from rddfs.capture.references import Reader, Reference
from rddfs.compiler import constants
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Constant, Folded, Operand, Unsupported
from rddfs.compiler.safety import purity, survey
from rddfs.compiler.sites import Access
from rddfs.worker import callouts
from rddfs.worker.callouts import Guard

_HOOKS = ("__getattribute__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
_INERT_BASES = (object, abc.ABC, typing.Generic, typing.Protocol, tuple)
_LOOKING_AT_FRAMES = set("locals eval exec globals breakpoint vars dir super id".split())
_NOT_TO_IMPORT = {"antigravity", "this"}
_MOST_CANDIDATES = 256
_MOST_PATTERNS = 32  # which are tried one after the other
_DEEPEST_CANDIDATE = 4
_MOST_SEARCHED = 4096
_SAMPLED = 8
_ABSENT = object()


def _guard(graph: Graph, constant: Constant, describe: Callable[[Any], object]) -> None:
    if reference := constant.reference:
        graph.guards[id(reference.root), reference.path, describe] = Guard(
            reference, describe, describe(constant.value))


def derive(graph: Graph, owner: Constant, reader: Reader, key: object) -> Constant:
    """A part of a constant that cannot change."""
    reference, value = owner.reference, reader(owner.value, key)
    is_nan = type(value) is float and value != value  # Each pickle of it makes another.
    if reference is None and (references.is_importable(owner.value) or is_nan
                              or hasattr(type(owner.value), "__rddfs_constant__")):
        reference = Reference(owner.value)
    part = Constant(value, reference and reference.then(reader, key))
    _guard(graph, part, references.signature)
    return part


def _parts(value: Any) -> list[tuple[Reader, object]]:
    """The ways into a table or a rule."""
    if instances.kind_of(type(value)) in ("o", "f", "t"):
        return [(getattr, name) for name in instances.fields_of(value) if type(name) is str]
    if type(value) in (tuple, list) and len(value) <= _MOST_CANDIDATES:
        return [(operator.getitem, place) for place in range(len(value))]
    if type(value) is dict and len(value) <= _MOST_CANDIDATES:
        return [(operator.getitem, key) for key in value if constants.is_plain(key)]
    return []


def add_candidates(graph: Graph, *operands: Operand, depth: int = 0) -> None:
    """Remembers the functions and patterns in a table, which the code may take out of it."""
    for constant in operands:
        if not isinstance(constant, Constant) or type(constant.value) in purity.SCALARS:
            continue
        value = constant.value
        if type(value) is re.Pattern:
            _add_candidate(graph.candidates, constant, _MOST_PATTERNS)
        elif callable(value):
            _add_candidate(graph.callees, constant, _MOST_CANDIDATES)
        if depth < _DEEPEST_CANDIDATE and graph.searched < _MOST_SEARCHED:
            for reader, key in _parts(value):
                part = reader(value, key)
                graph.searched += 1
                if callable(part) and reader is getattr:
                    graph.callable_fields.add(str(key))
                if _may_hold_code(part, depth + 1):
                    add_candidates(graph, derive(graph, constant, reader, key), depth=depth + 1)


def _may_hold_code(value: Any, depth: int) -> bool:
    if type(value) in purity.SCALARS:
        return False
    return callable(value) or type(value) is re.Pattern or depth < _DEEPEST_CANDIDATE and any(
        _may_hold_code(reader(value, key), depth + 1) for reader, key in _parts(value)[:_SAMPLED])


def _add_candidate(candidates: list[Constant], new: Constant, most: int) -> None:
    if len(candidates) < most and not any(new.value is each.value for each in candidates):
        candidates.append(new)


def _if_steady(graph: Graph, owner: Constant, reader: Reader, key: object, name: str,
               is_attribute: bool) -> Constant | None:
    try:
        value = reader(owner.value, key)
    except (LookupError, AttributeError, ValueError):
        return None
    if graph.effects.may_assign(name, value, is_attribute):
        return None
    graph.assumed[name] = value, is_attribute
    constant = derive(graph, owner, reader, key)
    if isinstance(value, (tuple, list, dict)):
        add_candidates(graph, constant)
    return constant


def variable(graph: Graph, function: Constant, name: str) -> Operand:
    """A name that the function does not bind itself."""
    free = function.value.__code__.co_freevars
    reason = f"it reads {name}, which may change"
    if name in free:
        place = free.index(name)
        return (_if_steady(graph, function, references.free_variable, place, name, False)
                or graph.call_out(f"{{0}}.__closure__[{place}].cell_contents", [function],
                                  reason=reason))
    in_module = function.value.__globals__.get("__name__") != "__main__"
    steady = _if_steady(graph, function, references.global_variable, name, name, in_module)
    if not steady and name in _LOOKING_AT_FRAMES and name not in function.value.__globals__:
        raise Unsupported(f"it calls {name}")
    return steady or graph.call_out(name, [], reason=reason, scope=function)


def assign(graph: Graph, function: Constant, name: str, value: Operand) -> None:
    """After `global` or `nonlocal`."""
    free = function.value.__code__.co_freevars
    reason = f"it assigns to {name}"
    if name in free:
        graph.call_out(f"{{0}}.__closure__[{free.index(name)}].cell_contents = {{1}}",
                       [function, value], Access.USER, reason=reason)
    else:
        graph.call_out(f"global {name}\n{name} = {{0}}", [value], Access.USER, reason=reason,
                       scope=function)


def module(name: str) -> Constant | None:
    """For an import inside a function, which is as good as done before it."""
    package = name.partition(".")[0]
    if name not in sys.modules and package in sys.stdlib_module_names - _NOT_TO_IMPORT:
        try:
            importlib.import_module(name)
        except ImportError:
            return None
    return Constant(sys.modules[name]) if name in sys.modules else None


def class_of(graph: Graph, instance: Constant) -> Constant:
    return derive(graph, instance, references.applied, type)


def class_member(graph: Graph, cls: Constant, name: str) -> Constant | None:
    if not any(name in vars(base) for base in cls.value.__mro__):
        return None
    return _if_steady(graph, cls, references.class_member, name, name, True)


def is_plain_object(value: object) -> bool:
    """Whether its attributes are simply stored, and only the user's code changes them."""
    kind = type(value)
    if kind is SimpleNamespace or (kind.__module__, kind.__name__) == ("argparse", "Namespace"):
        return True
    return (kind is not object and all(base in _INERT_BASES or survey.is_readable(base)
                                       for base in kind.__mro__)
            and all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in _HOOKS))


def _is_fixed(library: ModuleType, name: str) -> bool:
    """A library may assign to its own variables, as time.tzset() does."""
    member = vars(library)[name]
    return (callable(member) or isinstance(member, ModuleType) or name.isupper()
            or library.__name__ != "time" and purity.habit_of(library) is purity.Habit.READS)


def attribute(graph: Graph, owner: Constant, name: str) -> Constant | None:
    """One that is stored in a module, a class or an instance, or None."""
    value, kind = owner.value, type(owner.value)
    if name in getattr(kind, "__rddfs_constant__", ()):
        stored = True
    elif isinstance(value, ModuleType):
        stored = name in vars(value) and (survey.is_readable(value) or _is_fixed(value, name))
    elif isinstance(value, type):
        member = next((vars(base)[name] for base in value.__mro__ if name in vars(base)), _ABSENT)
        stored = (member is not _ABSENT and not hasattr(kind, name)
                  and callouts.is_library(kind)
                  and (callouts.is_library(type(member)) or not hasattr(member, "__get__")))
    elif isinstance(value, tuple) and name in getattr(value, "_fields", ()):
        stored = not isinstance(getattr(kind, name, None), (property, FunctionType))
    else:
        stored = (is_plain_object(value) and name in getattr(value, "__dict__", ())
                  and not hasattr(getattr(kind, name, None), "__set__"))
    return _if_steady(graph, owner, getattr, name, name, True) if stored else None


def contents(graph: Graph, operand: Operand, kinds: tuple[type, ...]) -> Any:
    """A list or dict as it is now. The attempt fails from when that may no longer be so."""
    if isinstance(operand, Folded) and type(operand.value) in kinds:
        return operand.value
    if not isinstance(operand, Constant) or type(operand.value) not in kinds:
        raise Unsupported("a table is not a constant")
    if type(operand.value) not in (tuple, frozenset):
        if not graph.is_settled(operand.value):
            graph.emit("unexposed")
        _guard(graph, operand, references.contents)
    return operand.value
