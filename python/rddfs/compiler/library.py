"""Built-in and standard-library functions, known by identity: a script may define its own max.

One in FUNCTIONS is an attempt, which CPython does instead if it fails. One in EXPANSIONS is written
out in operations that have their own fallbacks, since it may run the user's code on the way.
"""

import _csv
import ast
import bisect
import collections
import functools
import heapq
import itertools
import json
import math
import operator
import re
import sys
from typing import Any

from rddfs.capture import instances
from rddfs.compiler import calls, classes, iterators, methods, models, operators
from rddfs.compiler.calls import Handler, Primitive
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, MISSING, NONE, ONE, ZERO, Constant, Folded, Inline,
                                     Items, Lazy, Operand, Register, Unsupported, constant_of,
                                     is_none)

_EMPTY = Constant(())
_SUM = "compensated_sum" if sys.version_info >= (3, 12) else "sum"
_COMPARISONS = {operator.eq: ast.Eq, operator.ne: ast.NotEq, operator.lt: ast.Lt,
                operator.le: ast.LtE, operator.gt: ast.Gt, operator.ge: ast.GtE,
                operator.is_: ast.Is, operator.is_not: ast.IsNot}
_MATH = """floor ceil trunc sqrt exp log2 log10 sin cos tan asin acos atan tanh fabs isnan isinf
    isfinite""".split()
_FACTORIES = (list, dict, set, int, float, str, collections.Counter)

# They look at the frame that calls them, or at an address, or return twice.
REFUSED = {"locals", "vars", "dir", "eval", "exec", "globals", "super", "id", "breakpoint",
           "_getframe", "currentframe", "stack", "getrefcount", "fork", "forkpty"}


def _int(graph: Graph, value: Operand = ZERO, /, base: Operand | None = None) -> Operand:
    return graph.emit("int_in_base", value, base) if base else graph.emit("int", value)


def _float(graph: Graph, value: Operand = ZERO, /) -> Operand:
    if isinstance(value, Constant) and type(value.value) is str:
        if value.value.lower() in ("inf", "+inf", "-inf"):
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


def _logarithm(graph: Graph, number: Operand, base: Operand | None = None, /) -> Operand:
    natural = graph.emit("log", number)
    return graph.emit("divide", natural, graph.emit("log", base)) if base else natural


def _scaling(factor: float) -> Handler:
    return lambda graph, angle, /: graph.emit(
        "multiply", graph.emit("number", angle), Constant(factor))


def _real(graph: Graph, number: Operand) -> Operand:
    return graph.emit("float", graph.emit("number", number))


def _fold(function: Any, arguments: tuple[Operand, ...]) -> Any:
    values = [constant_of(each, (str, int), f"an argument of {function.__name__}()")
              for each in arguments]
    try:
        return function(*values)
    except (TypeError, ValueError) as problem:
        raise Unsupported(f"{function.__name__}() fails: {problem}") from None


def _folded(function: Any) -> Handler:
    """For a pure function whose arguments must all be constant."""
    return lambda graph, /, *arguments: Constant(_fold(function, arguments))


FUNCTIONS: dict[object, Handler] = {
    **{function: Primitive(function.__name__) for function in (len, abs, repr, ord, chr)},
    **{kind: Primitive(kind.__name__, 0, (_EMPTY,), consumes=0)
       for kind in (tuple, set, frozenset)},
    int: _int,
    float: _float,
    str: Primitive("str", 0, (Constant(""),)),
    dict: _dict,
    range: _range,
    format: Primitive("format", 1, (Constant(""),)),
    round: lambda graph, /, number, ndigits=NONE: graph.emit("round", number, ndigits),
    pow: Primitive("power", 2),
    divmod: lambda graph, left, right, /: Items(graph.emit("floor_divide", left, right),
                                                graph.emit("modulo", left, right)),
    sum: lambda graph, items, /, start=ZERO: graph.emit(_SUM, graph.consume(items), start),
    collections.Counter: Primitive("counter", 0, (_EMPTY,), consumes=0),

    **{getattr(math, name): Primitive(name) for name in _MATH},
    math.log: _logarithm,
    math.atan2: Primitive("atan2", 2),
    math.pow: lambda graph, base, exponent, /: graph.emit("power", _real(graph, base), exponent),
    math.radians: _scaling(math.radians(1)),
    math.degrees: _scaling(math.degrees(1)),

    bisect.bisect_left: Primitive("bisect_left", 2),
    bisect.bisect_right: Primitive("bisect_right", 2),
    json.loads: lambda graph, /, s: graph.emit("json_loads", s),
    operator.itemgetter: _folded(operator.itemgetter),
    operator.attrgetter: _folded(operator.attrgetter),
}


def _extreme(name: str) -> Handler:
    def better(graph: Graph, best: Operand, new: Operand) -> Operand:
        beats = operators.compare(graph, ast.Lt if name == "min" else ast.Gt, new, best, True)
        return graph.choose(functools.partial(graph.branch, beats), lambda: new, lambda: best)

    def extreme(graph: Graph, first: Operand, /, *others: Operand, key: Operand = NONE,
                default: Operand = MISSING) -> Operand:
        if isinstance(key, Register) or others and default is not MISSING:
            raise Unsupported(f"it calls {name}() with other arguments")
        if not is_none(key) or isinstance(first, Lazy) and not others:
            return iterators.best(graph, name, Items(first, *others) if others else first, key,
                                  default)
        settled = [graph.settle(each) for each in (first, *others)]
        if others:
            return functools.reduce(functools.partial(better, graph), settled)
        fallback = graph.settle(default)
        return graph.operation(name + ("({0})" if default is MISSING else "({0}, default={1})"),
                               settled if default is MISSING else [*settled, fallback],
                               lambda: graph.emit(f"{name}_of", *settled, fallback))

    return extreme


def _first_by_key(name: str) -> Handler:
    def first(graph: Graph, /, n: Operand, iterable: Operand, key: Operand) -> Operand:
        if is_none(key) or isinstance(key, Register):
            raise Unsupported(f"it calls {name}() with a key that may be None")
        count, items, keys = graph.settle(n), graph.emit("build_list"), graph.emit("build_list")

        def take(item: Operand) -> None:
            item = graph.settle(item)
            graph.primitive("{0}.append({1})", "append", items, item)
            graph.primitive("{0}.append({1})", "append", keys, graph.call(key, [item]))

        graph.loop(iterable, take)

        def natively() -> Operand:
            graph.check(graph.test("less", ZERO, count))
            ranked = graph.emit("sorted_by", items, keys, Constant(name == "nlargest"))
            return graph.emit("slice", ranked, NONE, count, NONE)

        return graph.operation(f"first_by({name!r}, {{0}}, {{1}}, {{2}})", [count, items, keys],
                               natively)

    return first


def _default_dict(graph: Graph, factory: Operand, /) -> Operand:
    is_known = isinstance(factory, Constant) and any(factory.value is each for each in _FACTORIES)
    if not (is_known or isinstance(factory, Inline) and factory.gives_fresh):
        raise Unsupported("a defaultdict's factory may do anything")
    example = graph.settle(graph.call(factory, []))
    return graph.emit("defaultdict", factory, example)


def _translation(graph: Graph, /, *arguments: Operand) -> Operand:
    return Folded(_fold(str.maketrans, arguments), lambda: calls.by_python(
        graph, "{0}", Constant(str.maketrans), arguments, {}, "it keeps a translation table"))


def _searching(method: str) -> Handler:
    def search(graph: Graph, /, pattern: Operand, string: Operand,
               flags: Operand = ZERO) -> Operand:
        return methods.call(graph, methods.compiled(graph, pattern, flags), method, [string], {})

    return search


def _split(graph: Graph, /, pattern: Operand, string: Operand, maxsplit: Operand = ZERO,
           flags: Operand = ZERO) -> Operand:
    return methods.call(graph, methods.compiled(graph, pattern, flags), "split",
                        [string, maxsplit], {})


def _substitute(graph: Graph, /, pattern: Operand, repl: Operand, string: Operand,
                count: Operand = ZERO, flags: Operand = ZERO) -> Operand:
    return methods.call(graph, methods.compiled(graph, pattern, flags), "sub",
                        [repl, string] if count is ZERO else [repl, string, count], {})


def _arithmetic(kind: type[ast.AST]) -> Handler:
    if issubclass(kind, ast.unaryop):
        return lambda graph, value, /: operators.arithmetic(graph, kind, value)
    return lambda graph, left, right, /: operators.arithmetic(graph, kind, left, right)


def _comparison(kind: type[ast.AST]) -> Handler:
    return lambda graph, left, right, /: operators.compare(graph, kind, left, right)


def _truth(graph: Graph, value: Operand = FALSE, /) -> Operand:
    return graph.choose(functools.partial(graph.branch, value))


def _model(graph: Graph, model: object, *arguments: Operand) -> Operand:
    return graph.call(Constant(model), arguments)


def _as_tuple(graph: Graph, iterable: Operand) -> Operand:
    return graph.primitive("tuple({0})", "tuple", graph.consume(iterable))


def _read_csv(graph: Graph, lines: Operand, /, *, delimiter: Operand = Constant(",")) -> Operand:
    mark = constant_of(delimiter, str, "a delimiter")
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise Unsupported(f"it reads CSV with the delimiter {mark!r}")
    source = iterators.resumable(graph, lines)
    return graph.lazy(lambda body: graph.loop(_model(graph, models.read_csv, source, delimiter),
                                              body),
                      lambda: calls.by_python(graph, "{0}", Constant(_csv.reader), [source],
                                              {"delimiter": delimiter}, "it keeps a CSV reader"),
                      resumes=True)


def _csv_row(graph: Graph, line: Operand, delimiter: Operand, /) -> Operand:
    return graph.primitive("csv_row([{0}], {1}, False)", "csv_row", line, delimiter)


def _islice(graph: Graph, iterable: Operand, first: Operand, stop: Operand | None = None,
            /) -> Operand:
    bounds = (ZERO, first) if stop is None else (ZERO if is_none(first) else first, stop)
    if not all(is_none(each) or constant_of(each, int, "a bound of islice()") >= 0
               for each in bounds):
        raise Unsupported("a bound of islice() is negative")
    return _model(graph, models.islice, graph.iterator(iterable), *bounds)


def _combinations(graph: Graph, /, iterable: Operand, r: Operand) -> Operand:
    if constant_of(r, int, "the size of a combination") != 2:
        raise Unsupported("it takes combinations other than pairs")
    return _model(graph, models.pairs, _as_tuple(graph, iterable))


EXPANSIONS: dict[object, Handler] = {
    bool: _truth,
    list: lambda graph, items=_EMPTY, /: graph.collect(items),
    min: _extreme("min"),
    max: _extreme("max"),
    sorted: methods.sort,
    isinstance: classes.is_instance,
    instances.with_fields: classes.with_fields,
    str.maketrans: _translation,
    collections.defaultdict: _default_dict,
    heapq.nlargest: _first_by_key("nlargest"),
    heapq.nsmallest: _first_by_key("nsmallest"),

    iter: lambda graph, iterable, /: graph.iterator(iterable),
    next: iterators.first,
    any: iterators.quantifier(True),
    all: iterators.quantifier(False),
    map: iterators.mapped,
    filter: iterators.filtered,
    zip: iterators.zipped,
    reversed: iterators.backward,
    enumerate: iterators.numbered,
    functools.reduce: iterators.reduced,
    itertools.count: iterators.counting,
    itertools.chain: lambda graph, /, *parts: iterators.flattened(graph, Items(*parts)),
    itertools.chain.from_iterable: iterators.flattened,
    itertools.islice: _islice,
    itertools.combinations: _combinations,
    itertools.groupby: iterators.grouped,
    itertools.pairwise: lambda graph, items, /: _model(graph, models.pairwise, items),
    itertools.takewhile: lambda graph, test, items, /: _model(graph, models.takewhile, test, items),
    itertools.dropwhile: lambda graph, test, items, /: _model(graph, models.dropwhile, test, items),
    itertools.accumulate: lambda graph, iterable, /: _model(graph, models.accumulate, iterable,
                                                            Constant(operator.add)),
    itertools.product: lambda graph, left, right, /: _model(
        graph, models.product, _as_tuple(graph, left), _as_tuple(graph, right)),
    _csv.reader: _read_csv,
    models.csv_row: _csv_row,
    models.csv_rest: lambda graph, /, *given: graph.call_out(
        "csv_row({0}, {1}, {2})", given, reason="a row of CSV has several lines"),

    **{entry.function: _arithmetic(kind) for kind, entry in operators.ARITHMETIC.items()},
    **{function: _comparison(kind) for function, kind in _COMPARISONS.items()},
    operator.iadd: lambda graph, old, value, /: operators.in_place(graph, ast.Add, old, value),
    operator.truth: lambda graph, value, /: _truth(graph, value),
    operator.not_: lambda graph, value, /: graph.negate(value),
    operator.getitem: lambda graph, whole, key, /: operators.item(graph, whole, key),
    operator.contains: lambda graph, whole, part, /: operators.contains(graph, whole, part),

    **{getattr(re, name): _searching(name)
       for name in ("search", "match", "fullmatch", "findall", "finditer")},
    re.compile: methods.compiled,
    re.split: _split,
    re.sub: _substitute,
}
