"""Python's operators, on operands."""

import ast
import collections
import operator
import re
from collections.abc import Callable
from typing import Any

from rddfs.compiler import templates
from rddfs.compiler.graph import Graph, as_set, holds_set
from rddfs.compiler.operands import FALSE, Constant, Items, Operand, Unsupported, is_none

ARITHMETIC: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("modulo", operator.mod),
    ast.Pow: ("power", operator.pow),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
    ast.LShift: ("shift_left", operator.lshift),
    ast.RShift: ("shift_right", operator.rshift),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Invert: ("invert", operator.invert),
}

_FOLDED = (ast.Add, ast.Sub, ast.BitOr, ast.USub)  # whose results are no larger than their operands
_SCALARS = (bool, int, float, str, re.RegexFlag)
SUBCLASS_TABLES = (collections.Counter, collections.OrderedDict)
_MOST_SEARCHED = 8  # items of a constant list; more are made a set


def _scalars(*operands: Operand) -> list[Any] | None:
    values = [each.value for each in operands
              if isinstance(each, Constant) and type(each.value) in _SCALARS]
    return values if len(values) == len(operands) else None


def arithmetic(graph: Graph, kind: type[ast.AST], *operands: Operand) -> Operand:
    if kind not in ARITHMETIC:
        raise Unsupported("it uses the @ operator")
    name, function = ARITHMETIC[kind]
    first = operands[0]
    if kind is ast.Mod and isinstance(first, Constant) and type(first.value) is str:
        return templates.percent(graph, first.value, operands[1])
    if kind in _FOLDED and (values := _scalars(*operands)):
        try:
            return Constant(function(*values))
        except (TypeError, OverflowError):
            pass  # It is for Python to raise, if this line is ever reached.
    result = graph.emit(name, *operands)
    return as_set(result) if holds_set(first) else result


def table(operand: Operand) -> Operand:
    """For look-ups, some subclasses of dict are as good as one."""
    if isinstance(operand, Constant) and type(operand.value) in SUBCLASS_TABLES:
        return Constant(dict(operand.value))
    return operand


def item(graph: Graph, container: Operand, key: Operand) -> Operand:
    keys = _scalars(key)
    if isinstance(container, Constant):
        whole = container.value
        if keys and type(whole) in (tuple, list, dict) and not graph.is_data(container):
            try:
                return Constant(whole[keys[0]])
            except (LookupError, TypeError):
                raise Unsupported(f"it looks up {keys[0]!r}, which is missing") from None
        if type(whole) is collections.defaultdict:
            container = Constant(dict(whole))  # A missing key bails out.
    return graph.emit("item", table(container), key)


def contains(graph: Graph, container: Operand, wanted: Operand) -> Operand:
    if isinstance(container, Constant) and type(container.value) in (tuple, list):
        members = container.value
        if len(members) > _MOST_SEARCHED and set(map(type, members)) <= {str, int}:
            container = Constant((set if type(members) is list else frozenset)(members))
    return graph.test("contains", table(graph.consume(container)), wanted)


def _identical(graph: Graph, left: Operand, right: Operand) -> Operand:
    if isinstance(left, Constant) and not isinstance(right, Constant):
        left, right = right, left
    if not isinstance(right, Constant) or not (is_none(right) or type(right.value) is bool):
        raise Unsupported("it uses `is` on something other than None, True or False")
    if isinstance(left, Constant):
        return Constant(left.value is right.value)
    if not graph.is_data(left):
        return FALSE
    return graph.test("is_none", left) if is_none(right) else graph.emit("is_bool", left, right)


def compare(graph: Graph, kind: type[ast.AST], left: Operand, right: Operand) -> Operand:
    if kind in (ast.Lt, ast.LtE):
        return graph.test("less" if kind is ast.Lt else "at_most", left, right)
    if kind in (ast.Gt, ast.GtE):
        return graph.test("less" if kind is ast.Gt else "at_most", right, left)
    if kind in (ast.In, ast.NotIn):
        outcome = contains(graph, right, left)
    elif kind in (ast.Is, ast.IsNot):
        outcome = _identical(graph, left, right)
    else:
        outcome = graph.test("equal", left, right)
    return graph.negate(outcome) if kind in (ast.NotIn, ast.IsNot, ast.NotEq) else outcome


def make_tuple(graph: Graph, items: list[Operand]) -> Operand:
    values = [each.value for each in items if isinstance(each, Constant)]
    if len(values) == len(items):
        whole = Constant(tuple(values))
        if graph.is_data(whole) or not graph.is_data(Items(*items)):
            return whole
    return Items(*items)
