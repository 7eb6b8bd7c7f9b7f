"""statistics, heapq, bisect.insort, and the rarer parts of math."""

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, ONE, TRUE, Constant, Lazy, Operand, Unsupported,
                                     constant_of)
from rddfs.compiler.stdlib.shorthand import Handler, of_two, over_items, unary


def _quantiles(graph: Graph, /, data: Operand, *, n: Operand = Constant(4),
               method: Operand = Constant("exclusive")) -> Operand:
    name = constant_of(method, str, "the method of quantiles()")
    if name not in ("exclusive", "inclusive"):
        raise Unsupported(f"it asks for {name} quantiles")
    return graph.emit(f"quantiles_{name}", graph.consume(data), n)


def _is_close(graph: Graph, /, a: Operand, b: Operand, *, rel_tol: Operand = Constant(1e-9),
              abs_tol: Operand = Constant(0.0)) -> Operand:
    return graph.emit("isclose", a, b, rel_tol, abs_tol)


def _of_any_number(name: str) -> Handler:
    return lambda graph, /, *numbers: graph.emit(name, *numbers)


def _first_sorted(descending: Operand) -> Handler:
    return lambda graph, /, n, iterable: graph.emit(
        "first_sorted", graph.consume(iterable), descending, n)


def _on_heap(name: str) -> Handler:
    return lambda graph, heap, /: graph.change(name, heap)


def _into_heap(name: str) -> Handler:
    return lambda graph, heap, item, /: graph.change(name, heap, item)


def _insert_sorted(search: str) -> Handler:
    return lambda graph, /, a, x: graph.change("insert", a, graph.emit(search, a, x), x)


def _streamed(handler: Handler) -> Handler:
    """For a function that keeps none of its items in CPython, and all of them in the machine."""
    def guarded(graph: Graph, items: Operand, /, **keywords: Operand) -> object:
        if isinstance(items, Lazy) and graph.reads_partition:
            raise Unsupported("it would keep a whole partition")
        return handler(graph, items, **keywords)

    return guarded


FUNCTIONS: dict[str, Handler] = {
    **{f"statistics:{name}": over_items(name) for name in ("median", "median_low", "median_high")},
    **{f"statistics:{name}": _streamed(over_items(name)) for name in ("mean", "fmean", "mode")},
    **{f"statistics:{name}": _streamed(over_items(name, TRUE)) for name in ("variance", "stdev")},
    **{f"statistics:p{name}": _streamed(over_items(name, FALSE)) for name in ("variance", "stdev")},
    "statistics:quantiles": _quantiles,

    "heapq:nlargest": _first_sorted(TRUE),
    "heapq:nsmallest": _first_sorted(FALSE),
    **{f"heapq:{name}": _on_heap(name) for name in ("heappop", "heapify")},
    **{f"heapq:{name}": _into_heap(name) for name in ("heappush", "heappushpop", "heapreplace")},
    **{f"bisect:insort_{side}": _insert_sorted(f"bisect_{side}") for side in ("left", "right")},

    **{f"math:{name}": unary(name)
       for name in ("log1p", "expm1", "exp2", "cbrt", "sinh", "cosh", "erf", "isqrt")},
    **{f"math:{name}": of_two(name) for name in ("copysign", "fmod")},
    **{f"math:{name}": _of_any_number(name) for name in ("hypot", "gcd", "lcm")},
    "math:fsum": _streamed(over_items("fsum")),
    "math:prod": _streamed(lambda graph, items, /, *, start=ONE: graph.emit(
        "prod", graph.consume(items), start)),
    "math:isclose": _is_close,
    **{f"builtins:{name}": unary(name) for name in ("bin", "oct", "hex")},
}
METHODS: dict[str, Handler] = {
    name: unary(name) for name in ("bit_length", "bit_count", "is_integer")}
ATTRIBUTES: dict[str, Handler] = {}
