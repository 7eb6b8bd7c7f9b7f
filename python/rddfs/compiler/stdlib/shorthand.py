"""What the areas share: ways to write the commonest handlers, and to know a function."""

import functools
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Operand

Handler = Callable[..., Any]  # gives an Operand
Handlers = Handler | list[Handler]  # which are tried in turn

_CACHED = type(functools.cache(len))


def library_name(value: Any) -> str:
    """What a function or class of the standard library, or of rddfs, calls itself. Else ""."""
    if type(value) is _CACHED:
        value = value.__wrapped__
    if type(value) is FunctionType:
        module = value.__globals__.get("__name__")  # which functools.wraps() cannot disguise
    elif issubclass(type(value), (type, BuiltinFunctionType)):
        module = value.__module__ or "builtins"
    else:
        return ""
    package = str(module).partition(".")[0]
    if package not in sys.stdlib_module_names and package != "rddfs":
        return ""
    return str(value.__name__).removeprefix("openssl_").removeprefix("_path_")


def unary(name: str, *fixed: Operand) -> Handler:
    """A primitive of one argument, and then of some that never change."""
    def handler(graph: Graph, value: Operand, /) -> Operand:
        return graph.emit(name, value, *fixed)

    return handler


def of_two(name: str) -> Handler:
    return lambda graph, first, second, /: graph.emit(name, first, second)


def over_items(name: str, *fixed: Operand) -> Handler:
    """The same as unary(), for a primitive that uses up an iterable."""
    return lambda graph, items, /: graph.emit(name, graph.consume(items), *fixed)
