"""The code around a function: what its step gives it, and does with what it returns."""

import enum

from rddfs.compiler import operators
from rddfs.compiler.flow import Label
from rddfs.compiler.functions import Lowering
from rddfs.compiler.graph import discard
from rddfs.compiler.operands import ONE, ZERO, Body, Constant, Items, Operand, Register


class Role(enum.Enum):
    MAP = enum.auto()
    FILTER = enum.auto()
    FLAT_MAP = enum.auto()
    MAP_VALUES = enum.auto()
    FLAT_MAP_VALUES = enum.auto()
    PARTITION = enum.auto()  # function(index, records)
    NULLARY = enum.auto()  # these are called by a fold, a sort or a shuffle
    UNARY = enum.auto()
    BINARY = enum.auto()


_ARITIES = {Role.NULLARY: 0, Role.UNARY: 1, Role.BINARY: 2}


def _records(graph: Lowering) -> Operand:
    def run(body: Body) -> None:
        with graph.repeating() as done:
            record = Register(is_record=True)
            graph.add("read", out=record).other = graph.reach(done)
            body(record)

    graph.reads_partition = True
    return graph.lazy(run, resumes=True)


def lower(graph: Lowering, function: Constant, role: Role) -> list[Register]:
    """Gives the registers of the arguments."""
    arguments = [Register(is_record=True) for _ in range(_ARITIES.get(role, 1))]
    if role in _ARITIES:
        graph.end("return", graph.inline(function, arguments, {}))
        return arguments

    record: Operand = arguments[0]
    key = None
    if role in (Role.MAP_VALUES, Role.FLAT_MAP_VALUES):
        key, record = (operators.item(graph, record, place) for place in (ZERO, ONE))
        if isinstance(record, Register):
            record.is_record = True

    def give(value: Operand) -> None:
        discard(graph.add("yield", Items(key, value) if key else value))

    if role in (Role.MAP, Role.MAP_VALUES):
        give(graph.inline(function, [record], {}))
    elif role is Role.FILTER:
        dropped = Label()
        graph.require_true(dropped, graph.inline(function, [record], {}))
        give(record)
        graph.place(dropped)
    else:
        given = [record, _records(graph)] if role is Role.PARTITION else [record]
        graph.inline(function, given, {}, graph.here(lambda result: graph.loop(result, give)))
    graph.end("finish")
    return arguments
