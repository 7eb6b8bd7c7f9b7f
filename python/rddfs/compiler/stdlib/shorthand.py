"""Ways to write the commonest handlers."""

from collections.abc import Callable
from typing import Any

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Operand

Handler = Callable[..., Any]  # gives an Operand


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
