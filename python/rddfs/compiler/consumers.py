"""The built-ins that take an iterator an item at a time, so that its code runs between theirs."""

import ast
import collections
import sys

from rddfs.compiler import models, operators
from rddfs.compiler.calls import Handler
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Graph, discard
from rddfs.compiler.operands import NONE, ZERO, Constant, Lazy, Operand, Register

_EMPTY = Constant(())


def _sum(graph: Graph, items: Lazy, /, start: Operand = ZERO) -> Operand:
    total = Register()
    graph.move(total, start if start is ZERO else graph.primitive("sum({0}, {1})", "sum", _EMPTY,
                                                                  start))
    if sys.version_info < (3, 12):
        graph.loop(items, lambda item: graph.move(
            total, operators.arithmetic(graph, ast.Add, total, item)))
        return total

    manner, lost = Register(), Register()
    graph.move(manner, graph.call(Constant(models.manner_of_sum), [total]))
    graph.move(lost, Constant(0.0))

    def add(item: Operand) -> None:
        after = graph.call(Constant(models.add_to_sum), [total, manner, lost, graph.settle(item)])
        for register, value in zip((total, manner, lost), graph.unpack(after, 3)):
            graph.move(register, value)

    graph.loop(items, add)
    return graph.call(Constant(models.end_sum), [total, manner, lost])


def make_set(graph: Graph, items: Lazy, /) -> Operand:
    result = graph.primitive("set({0})", "set", _EMPTY)
    graph.loop(items, lambda member: discard(
        graph.primitive("{0}.add({1})", "add_member", result, member)))
    return result


def _frozen_set(graph: Graph, items: Lazy, /) -> Operand:
    """A copy of a set may have another order, so it is made from a list of the members."""
    seen, members = graph.primitive("set({0})", "set", _EMPTY), graph.emit("build_list")

    def take(item: Operand) -> None:
        member, old = graph.settle(item), Label()
        graph.primitive("{0}.add({1})", "add_member", seen, member)
        now, before = (graph.primitive("len({0})", "len", each) for each in (seen, members))
        graph.require_true(old, operators.compare(graph, ast.Gt, now, before))
        graph.primitive("{0}.append({1})", "append", members, member)
        graph.place(old)

    graph.loop(items, take)
    return graph.primitive("frozenset({0})", "frozenset", members)


def _dict(graph: Graph, items: Lazy, /, **entries: Operand) -> Operand:
    result = graph.primitive("{{}}", "build_dict")
    operators.fill(graph, result, "update", items, lambda _: NONE, NONE)
    for key, value in entries.items():
        operators.set_item(graph, result, Constant(key), value)
    return result


def _counter(graph: Graph, items: Lazy, /) -> Operand:
    result = graph.call(Constant(collections.Counter), [])
    operators.fill(graph, result, "update", items, lambda _: NONE, NONE)
    return result


# For when the first argument is an iterator that the function makes itself.
CONSUMERS: dict[object, Handler] = {sum: _sum, set: make_set, frozenset: _frozen_set, dict: _dict,
                                    collections.Counter: _counter}
