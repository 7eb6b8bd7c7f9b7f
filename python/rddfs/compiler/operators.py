"""Python's operators, on operands."""

import ast
import enum
import functools
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rddfs.capture import instances
from rddfs.compiler import classes, constants, outside, sites, templates
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, ONE, ZERO, Collected, Constant, Items, Lazy, Operand,
                                     Register, Unsupported, Virtual, is_none)
from rddfs.compiler.sites import Access


class Operator(NamedTuple):
    symbol: str
    primitive: str
    function: Callable[..., Any]


ARITHMETIC: dict[type[ast.AST], Operator] = {
    ast.Add: Operator("+", "add", operator.add),
    ast.Sub: Operator("-", "subtract", operator.sub),
    ast.Mult: Operator("*", "multiply", operator.mul),
    ast.Div: Operator("/", "divide", operator.truediv),
    ast.FloorDiv: Operator("//", "floor_divide", operator.floordiv),
    ast.Mod: Operator("%", "modulo", operator.mod),
    ast.Pow: Operator("**", "power", operator.pow),
    ast.BitAnd: Operator("&", "and", operator.and_),
    ast.BitOr: Operator("|", "or", operator.or_),
    ast.BitXor: Operator("^", "xor", operator.xor),
    ast.LShift: Operator("<<", "shift_left", operator.lshift),
    ast.RShift: Operator(">>", "shift_right", operator.rshift),
    ast.MatMult: Operator("@", "", operator.matmul),
    ast.USub: Operator("-", "negative", operator.neg),
    ast.UAdd: Operator("+", "positive", operator.pos),
    ast.Invert: Operator("~", "invert", operator.invert),
}

_ORDER_METHODS: dict[type[ast.AST], str] = {
    ast.Lt: "__lt__", ast.LtE: "__le__", ast.Gt: "__gt__", ast.GtE: "__ge__"}
_ORDERS: dict[type[ast.AST], tuple[str, str, bool]] = {  # symbol, test, whether it is swapped
    ast.Lt: ("<", "less", False), ast.LtE: ("<=", "at_most", False),
    ast.Gt: (">", "less", True), ast.GtE: (">=", "at_most", True),
    ast.Eq: ("==", "equal", False), ast.NotEq: ("!=", "equal", False)}

_FOLDED = (ast.Add, ast.Sub, ast.BitOr, ast.USub)  # whose results are no larger than their operands
_SCALARS = (bool, int, float, str, re.RegexFlag)
_MOST_SEARCHED = 8  # items of a constant list; more are made a set
_MOST_INDEXED = 100_000

FILLED_BY = {"extend": ("list", "deque"),
             "update": ("set", "dict", "Counter", "defaultdict", "OrderedDict")}


def listed(before: str, count: int, after: str, first: int = 0) -> str:
    """Placeholders for a call-out's text."""
    return before + ", ".join(f"{{{first + place}}}" for place in range(count)) + after


def _scalars(*operands: Operand) -> list[Any] | None:
    values = [each.value for each in operands
              if isinstance(each, Constant) and type(each.value) in _SCALARS]
    return values if len(values) == len(operands) else None


def arithmetic(graph: Graph, kind: type[ast.AST], *operands: Operand) -> Operand:
    symbol, name, function = ARITHMETIC[kind]
    text = f"{{0}} {symbol} {{1}}" if len(operands) == 2 else symbol + "{0}"
    first = operands[0]
    if kind is ast.Mod and isinstance(first, Constant) and type(first.value) is str:
        return graph.operation(text, operands,
                               functools.partial(templates.percent, graph, first.value,
                                                 operands[1]))
    if kind in _FOLDED and (values := _scalars(*operands)):
        try:
            if (result := function(*values)) == result:
                return Constant(result)
        except (TypeError, OverflowError):
            pass  # It is for Python to raise, if this line is ever reached.
    return graph.primitive(text, name, *operands) if name else graph.call_out(text, operands)


def accumulate(graph: Graph, accumulator: Operand, term: Operand) -> Operand:
    return graph.primitive("{0}.add({1})", "accumulate", accumulator, term)


def is_accumulator(operand: Operand) -> bool:
    return isinstance(operand, Constant) and hasattr(type(operand.value), "__rddfs_lend__")


def fill(graph: Graph, target: Operand, method: str, iterator: Lazy,
         otherwise: Callable[[Operand], Operand], result: Operand) -> Operand:
    """target.method(iterator), an item at a time: the iterator may look at the target, or raise.

    If the target is of another type, `otherwise` is given the items.
    """
    names = Constant(FILLED_BY[method])
    is_filled = graph.operation(
        "type({0}).__name__ in {1}", [target, names],
        lambda: graph.has_type(target, *FILLED_BY[method]), is_bool=True)
    decide, kept = functools.partial(graph.branch, is_filled), graph.emit("build_list")
    count = Register()
    graph.move(count, ZERO)

    def put(item: Operand) -> Operand:
        if method == "extend":
            return graph.primitive("{0}.append({1})", "append", target, item, changes=True)
        graph.move(count, graph.certainly("add", count, ONE))
        return graph.operation("update_with({0}, {1}, {2})", [target, item, count],
                               lambda: graph.change("update_with", target, item),
                               access=Access.LIBRARY)

    def take(item: Operand) -> None:
        settled = graph.settle(item)
        graph.choose(decide, lambda: put(settled),
                     lambda: graph.primitive("{0}.append({1})", "append", kept, settled))

    graph.loop(iterator, take)
    return graph.choose(decide, lambda: result, lambda: otherwise(Collected(kept)))


def in_place(graph: Graph, kind: type[ast.AST], old: Operand, value: Operand) -> Operand:
    """old += value, and the like."""
    if kind is ast.Add and is_accumulator(old):
        accumulate(graph, old, value)
        return old

    symbol, name, _ = ARITHMETIC[kind]
    target = graph.settle(old)
    if kind is ast.Add and isinstance(value, Lazy):
        return fill(graph, target, "extend", value,
                    functools.partial(in_place, graph, kind, target), target)

    other = value if isinstance(value, Collected) else graph.settle(value)
    is_number = isinstance(other, Constant) and type(other.value) in (int, float)
    is_plain = isinstance(target, Constant) and constants.is_plain(target.value)

    def anew() -> Operand:
        if not name:
            raise Unsupported(f"it uses {symbol}=")
        if is_plain or is_number and kind is not ast.Mult:
            return graph.emit(name, target, other)
        if kind is ast.Add:
            return graph.change("add_in_place", target, graph.consume(other))
        return graph.emit(name, graph.change("immutable", target), other)

    uniting = [lambda: graph.change("or_in_place", target, other)] if kind is ast.BitOr else []
    return graph.operation(f"target = {{0}}\ntarget {symbol}= {{1}}\ntarget", [target, other], anew,
                           *uniting, access=Access.LIBRARY)


def item(graph: Graph, container: Operand, key: Operand) -> Operand:
    if isinstance(key, Constant) and type(key.value) is int:
        if isinstance(container, Items) and 0 <= key.value < len(container.items):
            return container.items[key.value]
        if (isinstance(container, Constant) and type(container.value) is tuple
                and -len(container.value) <= key.value < len(container.value)):
            return outside.derive(graph, container, operator.getitem, key.value)
    if isinstance(container, Constant) and classes.is_enum(container.value):
        return classes.find_member(graph, "{0}[{1}]", container, "_member_map_", key)
    return graph.primitive("{0}[{1}]", "item", container, key)


def set_item(graph: Graph, container: Operand, key: Operand, value: Operand) -> None:
    graph.primitive("{0}[{1}] = {2}", "set_item", container, key, value, changes=True)


def contains(graph: Graph, container: Operand, wanted: Operand) -> Operand:
    wanted = graph.settle(wanted)
    if isinstance(container, Lazy):
        def search(yes: Any, no: Any) -> None:
            graph.loop(container, lambda each: graph.require_false(
                yes, contains(graph, Items(each), wanted)))
            graph.jump(no)

        return graph.choose(search)

    whole = graph.settle(container)

    def by_index() -> Operand:
        members = outside.contents(graph, whole, (tuple, list))
        if not (_MOST_SEARCHED < len(members) <= _MOST_INDEXED
                and set(map(type, members)) <= {str, int}
                and all(map(constants.is_plain, members))):
            raise Unsupported("a list is searched in order")
        return graph.test("contains", Constant(constants.Members(tuple(set(members)))), wanted)

    attempts = [by_index] if isinstance(whole, Constant) else []
    return graph.operation("{1} in {0}", [whole, wanted], *attempts,
                           lambda: graph.test("contains", whole, wanted), is_bool=True)


def _has_identity(operand: Operand) -> bool:
    """Whether it is a constant that the machine can tell from any equal value."""
    if not isinstance(operand, Constant):
        return False
    value, kind = operand.value, type(operand.value)
    return (value is None or kind in (bool, object, list, dict, set) or sites.is_code(value)
            or isinstance(value, enum.Enum) or instances.kind_of(kind) == "o")


def _identical(graph: Graph, left: Operand, right: Operand) -> Operand:
    if not _has_identity(right):
        left, right = right, left
    if not _has_identity(right):
        raise Unsupported("it uses `is` on values that the machine may have copied")
    assert isinstance(right, Constant)
    if isinstance(left, Constant) and not (left.reference or right.reference):
        return Constant(left.value is right.value)
    if isinstance(left, (Virtual, Items)):
        return FALSE
    if is_none(right):
        return graph.test("is_none", left)
    return graph.operation("{0} is {1}", [left, right],
                           lambda: graph.emit("identical", left, right), is_bool=True)


def compare(graph: Graph, kind: type[ast.AST], left: Operand, right: Operand,
            as_bool: bool = False) -> Operand:
    """A comparison of objects may give anything. `as_bool` asks only for its truth."""
    if kind in (ast.In, ast.NotIn):
        outcome = contains(graph, right, left)
        return outcome if kind is ast.In else graph.negate(outcome)
    if kind in (ast.Is, ast.IsNot):
        outcome = _identical(graph, left, right)
        return outcome if kind is ast.Is else graph.negate(outcome)

    symbol, name, swapped = _ORDERS[kind]
    operands = [graph.settle(left), graph.settle(right)]

    def natively(sides: list[Operand]) -> Operand:
        outcome = graph.test(name, *(sides[::-1] if swapped else sides))
        return graph.negate(outcome) if kind is ast.NotEq else outcome

    text = f"{{0}} {symbol} {{1}}"
    by_class = classes.orderings(graph, _ORDER_METHODS.get(kind, ""), operands, natively)
    return graph.operation(f"bool({text})" if as_bool else text, operands,
                           lambda: natively(operands), *by_class, is_bool=as_bool)


def make_tuple(items: Items) -> Operand:
    values = [each.value for each in items.items
              if isinstance(each, Constant) and constants.is_plain(each.value)]
    return Constant(tuple(values)) if len(values) == len(items.items) else items
