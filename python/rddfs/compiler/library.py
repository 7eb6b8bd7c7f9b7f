"""Built-in and standard-library functions, known by identity: a script may define its own max."""

import _csv
import ast
import bisect
import functools
import itertools
import json
import math
import operator
import re
import sys
from typing import Any

from rddfs.compiler import iterators, methods, operators
from rddfs.compiler.graph import Graph, Label, as_set
from rddfs.compiler.methods import Handler, Primitive
from rddfs.compiler.operands import (FALSE, MISSING, NONE, ONE, TRUE, ZERO, Constant, Items, Lazy,
                                     Operand, Register, Unsupported, constant_of, is_none)

_EMPTY = Constant(())
_SUM = "compensated_sum" if sys.version_info >= (3, 12) else "sum"
_TYPES = (type(None), bool, int, float, str, bytes, tuple, list, dict)  # that type_name knows
_COMPARISONS = {operator.eq: ast.Eq, operator.ne: ast.NotEq, operator.lt: ast.Lt,
                operator.le: ast.LtE, operator.gt: ast.Gt, operator.ge: ast.GtE,
                operator.is_: ast.Is, operator.is_not: ast.IsNot}
_MATH = """floor ceil trunc sqrt exp log2 log10 sin cos tan asin acos atan tanh fabs isnan isinf
    isfinite""".split()


def _int(graph: Graph, value: Operand = ZERO, /, base: Operand | None = None) -> Operand:
    return graph.emit("int_in_base", value, base) if base else graph.emit("int", value)


def _float(graph: Graph, value: Operand = ZERO, /) -> Operand:
    if isinstance(value, Constant) and type(value.value) is str:
        if value.value.lower() in ("inf", "+inf", "-inf", "nan"):
            return Constant(float(value.value))
    return graph.emit("float", value)


def _dict(graph: Graph, source: Operand = _EMPTY, /, **entries: Operand) -> Operand:
    result = graph.emit("dict", graph.consume(source))
    for key, value in entries.items():
        graph.emit("set_item", result, Constant(key), value)
    return result


def _range(graph: Graph, first: Operand, stop: Operand | None = None, step: Operand = ONE,
           /) -> Operand:
    return graph.emit("range", *((first, stop, step) if stop else (ZERO, first, ONE)))


def _best(graph: Graph, comparison: type[ast.AST], candidates: Operand, key: Operand,
          default: Operand) -> Operand:
    """The first of the items whose key no later one beats."""
    best, best_rank, started = Register(), Register(), Register()
    graph.move(best, default)
    graph.move(started, FALSE)

    def consider(item: Operand) -> None:
        item = graph.settle(item)
        rank = graph.settle(graph.call(key, [item]))
        take, skip = Label(), Label()
        graph.require_true(take, started)
        graph.branch(operators.compare(graph, comparison, rank, best_rank), take, skip)
        graph.place(take)
        for target, source in ((best, item), (best_rank, rank), (started, TRUE)):
            graph.move(target, source)
        graph.place(skip)

    graph.loop(candidates, consider)
    graph.add("bound", best)
    return best


def _extreme(name: str, comparison: type[ast.AST]) -> Handler:
    def better(graph: Graph, best: Operand, new: Operand) -> Operand:
        beats = operators.compare(graph, comparison, new, best)
        return graph.choose(functools.partial(graph.branch, beats), lambda: new, lambda: best)

    def extreme(graph: Graph, first: Operand, /, *others: Operand, key: Operand = NONE,
                default: Operand = MISSING) -> Operand:
        if others and default is not MISSING:
            raise Unsupported(f"it gives {name}() both several values and a default")
        if not is_none(key):
            candidates = Items(first, *others) if others else first
            return _best(graph, comparison, candidates, key, default)
        if not others:
            return graph.emit(f"{name}_of", graph.consume(first), default)
        settled = [graph.settle(each) for each in (first, *others)]
        return functools.reduce(functools.partial(better, graph), settled)

    return extreme


def is_instance(graph: Graph, value: Operand, kinds: Any, exactly: bool = False) -> Operand:
    listed = kinds if type(kinds) is tuple else (kinds,)
    if not all(any(kind is known for known in _TYPES) for kind in listed):
        raise Unsupported("it tests for a type that is not built in")
    names = tuple(kind.__name__ for kind in _TYPES
                  if (kind in listed if exactly else issubclass(kind, listed)))
    return graph.test("contains", Constant(names), graph.emit("type_name", value))


def _logarithm(graph: Graph, number: Operand, base: Operand | None = None, /) -> Operand:
    natural = graph.emit("log", number)
    return graph.emit("divide", natural, graph.emit("log", base)) if base else natural


def _scaling(factor: float) -> Handler:
    return lambda graph, angle, /: graph.emit(
        "multiply", graph.emit("number", angle), Constant(factor))


def _real(graph: Graph, number: Operand) -> Operand:
    return graph.emit("float", graph.emit("number", number))


def _csv_rows(graph: Graph, lines: Operand, /, *, delimiter: Operand = Constant(",")) -> Operand:
    mark = constant_of(delimiter, str, "a delimiter")
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise Unsupported(f"it reads CSV with the delimiter {mark!r}")
    return Lazy(lambda body: graph.loop(
        lines, lambda line: body(graph.emit("csv_row", line, delimiter))))


def _compile(graph: Graph, /, pattern: Operand, flags: Operand = ZERO) -> Operand:
    source = constant_of(pattern, (str, re.Pattern), "a pattern")
    try:
        return Constant(re.compile(source, constant_of(flags, int, "a pattern's flag")))
    except (re.error, ValueError, OverflowError) as problem:
        raise Unsupported(f"a pattern is wrong: {problem}") from None


def _searching(method: str) -> Handler:
    def search(graph: Graph, /, pattern: Operand, string: Operand,
               flags: Operand = ZERO) -> Operand:
        return methods.call(graph, _compile(graph, pattern, flags), method, [string], {})

    return search


def _split(graph: Graph, /, pattern: Operand, string: Operand, maxsplit: Operand = ZERO,
           flags: Operand = ZERO) -> Operand:
    return methods.call(graph, _compile(graph, pattern, flags), "split", [string, maxsplit], {})


def _substitute(graph: Graph, /, pattern: Operand, repl: Operand, string: Operand,
                count: Operand = ZERO, flags: Operand = ZERO) -> Operand:
    return methods.call(graph, _compile(graph, pattern, flags), "sub", [repl, string, count], {})


def _folded(function: Any) -> Handler:
    """For a pure function whose arguments must all be constant."""
    def fold(graph: Graph, /, *arguments: Operand) -> Operand:
        values = [constant_of(each, (str, int, dict), f"an argument of {function.__name__}()")
                  for each in arguments]
        try:
            result = function(*values)
        except (TypeError, ValueError) as problem:
            raise Unsupported(f"{function.__name__}() fails: {problem}") from None
        return Constant(result)

    return fold


def _arithmetic(kind: type[ast.AST]) -> Handler:
    if issubclass(kind, ast.unaryop):
        return lambda graph, value, /: operators.arithmetic(graph, kind, value)
    return lambda graph, left, right, /: operators.arithmetic(graph, kind, left, right)


def _comparison(kind: type[ast.AST]) -> Handler:
    return lambda graph, left, right, /: operators.compare(graph, kind, left, right)


def _truth(graph: Graph, value: Operand = FALSE, /) -> Operand:
    return graph.choose(functools.partial(graph.branch, value))


FUNCTIONS: dict[object, Handler] = {
    **{function: Primitive(function.__name__) for function in (len, abs, repr, ord, chr)},
    int: _int,
    float: _float,
    bool: _truth,
    str: Primitive("str", 0, (Constant(""),)),
    tuple: Primitive("tuple", 0, (_EMPTY,), consumes=0),
    list: lambda graph, items=_EMPTY, /: graph.collect(items),
    set: lambda graph, items=_EMPTY, /: as_set(graph.emit("set", graph.consume(items))),
    dict: _dict,
    range: _range,
    format: Primitive("format", 1, (Constant(""),)),
    round: lambda graph, /, number, ndigits=NONE: graph.emit("round", number, ndigits),
    pow: Primitive("power", 2),
    divmod: lambda graph, left, right, /: Items(graph.emit("floor_divide", left, right),
                                                graph.emit("modulo", left, right)),
    sum: lambda graph, items, /, start=ZERO: graph.emit(_SUM, graph.consume(items), start),
    min: _extreme("min", ast.Lt),
    max: _extreme("max", ast.Gt),
    sorted: methods.sort,
    isinstance: lambda graph, value, kinds, /: is_instance(
        graph, value, constant_of(kinds, (type, tuple), "the type in isinstance()")),
    str.maketrans: _folded(str.maketrans),

    iter: iterators.iterate,
    next: iterators.first,
    any: iterators.quantifier(True),
    all: iterators.quantifier(False),
    map: iterators.mapped,
    filter: iterators.filtered,
    zip: iterators.zipped,
    reversed: iterators.backward,
    enumerate: iterators.numbered,
    functools.reduce: iterators.reduced,
    itertools.chain: lambda graph, /, *parts: iterators.flattened(graph, Items(*parts)),
    itertools.chain.from_iterable: iterators.flattened,
    itertools.pairwise: iterators.neighbours,
    itertools.combinations: iterators.pairs,

    **{function: _arithmetic(kind) for kind, (_, function) in operators.ARITHMETIC.items()},
    **{function: _comparison(kind) for function, kind in _COMPARISONS.items()},
    operator.truth: lambda graph, value, /: _truth(graph, value),
    operator.not_: lambda graph, value, /: graph.negate(value),
    operator.getitem: methods.METHODS["__getitem__"],
    operator.contains: methods.METHODS["__contains__"],
    operator.itemgetter: _folded(operator.itemgetter),

    **{getattr(math, name): Primitive(name) for name in _MATH},
    math.log: _logarithm,
    math.atan2: Primitive("atan2", 2),
    math.pow: lambda graph, base, exponent, /: graph.emit("power", _real(graph, base), exponent),
    math.radians: _scaling(math.radians(1)),
    math.degrees: _scaling(math.degrees(1)),

    bisect.bisect_left: Primitive("bisect_left", 2),
    bisect.bisect_right: Primitive("bisect_right", 2),
    _csv.reader: _csv_rows,
    json.loads: lambda graph, /, s: graph.emit("json_loads", s),
    re.compile: _compile,
    re.escape: _folded(re.escape),
    **{getattr(re, name): _searching(name)
       for name in ("search", "match", "fullmatch", "findall", "finditer")},
    re.split: _split,
    re.sub: _substitute,
}
