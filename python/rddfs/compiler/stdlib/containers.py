"""deque, the rarer work on other containers, zip(*rows), tee(), and worker/ranking.py's steps."""

from rddfs.compiler import calls
from rddfs.compiler.calls import Primitive
from rddfs.compiler.graph import Graph, discard
from rddfs.compiler.operands import (NONE, ZERO, Constant, Inline, Items, Lazy, Operand, Register,
                                     Unsupported, constant_of, is_none)
from rddfs.compiler.stdlib.shorthand import Handler, unary
from rddfs.worker import ranking

_EMPTY = Constant(())
_MOST_BRANCHES = 8


def _deque(graph: Graph, /, iterable: Operand = _EMPTY, maxlen: Operand = NONE) -> Operand:
    return graph.emit("deque", iterable, maxlen)


def _fill_deque(graph: Graph, deque: Operand, /, iterable: Operand,
                maxlen: Operand = NONE) -> Operand:
    if not isinstance(iterable, Lazy):
        raise Unsupported("it is not given an iterator")
    result = graph.copy(graph.call(deque, [_EMPTY, maxlen]))
    graph.loop(iterable, lambda item: discard(
        graph.primitive("{0}.append({1})", "append", result, item)))
    return result


def _fill_keys(graph: Graph, _: Operand, keys: Operand, value: Operand = NONE, /) -> Operand:
    if not isinstance(keys, Lazy):
        raise Unsupported("it is not given an iterator")
    result, shared = graph.primitive("{{}}", "build_dict"), graph.settle(value)
    graph.loop(keys, lambda key: discard(
        graph.primitive("{0}[{1}] = {2}", "set_item", result, key, shared)))
    return result


def _tee(graph: Graph, tee: Operand, iterable: Operand, n: Operand = Constant(2), /) -> Operand:
    count = constant_of(n, int, "the number of tee()'s iterators")
    if isinstance(iterable, Lazy) or not 0 < count <= _MOST_BRANCHES:
        raise Unsupported("it calls tee() on an iterator")
    source, cursors = graph.settle(iterable), [Register() for _ in range(count)]

    def natively(shared: Operand) -> Operand:
        for cursor in cursors:
            graph.move(cursor, graph.certainly("tee_branch", shared))
        return NONE

    def by_python() -> Operand:
        real = calls.by_python(graph, "{0}", tee, [source, n], {}, "it calls tee()",
                               is_fallback=True)
        for place, cursor in enumerate(cursors):
            graph.move(cursor, graph.known_item(real, place))
        return NONE

    graph.guarded(lambda: graph.emit("tee_share", source), natively, by_python)
    return Items(*map(graph.iterator_at, cursors))


def _select(largest: bool) -> Handler:
    def select(graph: Graph, _: Operand, /, n: Operand, iterable: Operand,
               key: Operand = NONE) -> Operand:
        if (not isinstance(iterable, Lazy) or isinstance(key, Register)
                or constant_of(n, int, "the number to select") < 2):
            raise Unsupported("it need not keep a heap")
        rank = Inline(lambda given, _: given[0] if is_none(key) else graph.call(key, given))
        return graph.call(Constant(ranking.select), [n, iterable, rank, Constant(largest)])

    return select


def _total(graph: Graph, counter: Operand, /) -> Operand:
    return graph.emit("sum", graph.emit("counts", counter), ZERO)


def _zip_all(graph: Graph, rows: Operand, /) -> Operand:
    return graph.iterator_at(graph.primitive("zip(*{0})", "zip_all", rows))


def _dict_with(graph: Graph, /, *arguments: Operand) -> Operand:
    if len(arguments) > 2 or isinstance(arguments[0], Lazy):
        raise Unsupported("it calls dict() with other arguments")
    return graph.primitive("dict({0}, **{1})", "dict_with", *(_EMPTY, *arguments)[-2:])


FUNCTIONS: dict[str, Handler] = {
    "collections:deque": _deque,
    "builtins:hash": unary("hash"),
    "builtins:dict.fromkeys": Primitive("fromkeys", 1, (NONE,)),
    **{f"rddfs.worker.ranking:{name}": Primitive(name, count, changes=True) for name, count in (
        ("take_items", 1), ("put_sorted", 4), ("heapify_max", 1), ("heapreplace_max", 2))},
}
EXPANSIONS: dict[str, Handler] = {
    "collections:deque": _fill_deque,
    "builtins:dict.fromkeys": _fill_keys,
    "itertools:tee": _tee,
    "heapq:nlargest": _select(True),
    "heapq:nsmallest": _select(False),
}
SPREADS: dict[tuple[type, str], Handler] = {(zip, "*"): _zip_all, (dict, "**"): _dict_with}
METHODS: dict[str, Handler] = {
    "appendleft": Primitive("appendleft", 2, changes=True),
    "remove": Primitive("remove", 2, changes=True),
    "total": _total,
    "popleft": Primitive("popleft", changes=True),
}
ATTRIBUTES: dict[str, Handler] = {"maxlen": unary("maxlen")}
