"""Calls with * or **, which become plain ones where the callee shows what to expect."""

import datetime
import functools
import inspect
from collections.abc import Callable, Sequence

from rddfs.capture import instances
from rddfs.compiler import calls, classes, stdlib
from rddfs.compiler.graph import Graph, static_items
from rddfs.compiler.operands import Constant, Keywords, Operand, Spread, Unsupported
from rddfs.worker import callouts

Plain = tuple[list[Operand], Keywords]

_BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)

# These have no signature to ask, and are often given the parts of a text.
_USUAL_COUNTS = {datetime.date: (3,), datetime.datetime: (6, 3, 5, 7)}


def flatten(graph: Graph, arguments: Sequence[Operand]) -> list[Operand]:
    """Takes the stars off tuples whose items are known, and leaves the rest in registers."""
    flat: list[Operand] = []
    for each in arguments:
        if not isinstance(each, Spread):
            flat.append(each)
        elif each.stars == "*" and (items := static_items(each.value)) is not None:
            flat += items
        else:
            flat.append(Spread(graph.settle(graph.consume(each.value)), each.stars))
    return flat


def _parameters(callee: Constant) -> list[inspect.Parameter]:
    if callouts.is_library(callee.value) and not instances.kind_of(callee.value):
        raise Unsupported("it spreads the arguments of a library's function")
    try:
        return list(inspect.signature(callee.value).parameters.values())
    except (TypeError, ValueError, NameError):
        raise Unsupported("it spreads arguments for a callee that has no signature") from None


def _expected(graph: Graph, callee: Constant, arguments: Sequence[Operand],
              keywords: Keywords) -> Plain:
    """An attempt: the last argument gives just all the parameters that are left."""
    *given, last = arguments
    if not isinstance(last, Spread) or any(isinstance(each, Spread) for each in given):
        raise Unsupported("it spreads more than its last argument")
    left = [each for each in _parameters(callee)[len(given):] if each.name not in keywords]
    if any(each.kind not in (_BY_POSITION if last.stars == "*" else _BY_NAME) for each in left):
        raise Unsupported("it spreads arguments for a callee that takes any number")
    if last.stars == "*":
        return [*given, *graph.unpack(last.value, len(left))], keywords

    graph.check(graph.has_type(last.value, "dict"))
    graph.check(graph.test("equal", graph.emit("len", last.value), Constant(len(left))))
    return given, keywords | {each.name: graph.emit("item", last.value, Constant(each.name))
                              for each in left}


def _by_count(graph: Graph, callee: Constant, items: Operand, keywords: Keywords,
              counts: Sequence[int], by_python: Callable[[], Operand]) -> Operand:
    if not counts:
        return by_python()
    return graph.guarded(
        lambda: graph.unpack(items, counts[0]), lambda parts: graph.call(callee, parts, keywords),
        lambda: _by_count(graph, callee, items, keywords, counts[1:], by_python))


def call(graph: Graph, callee: Constant, arguments: Sequence[Operand], keywords: Keywords,
         by_python: Callable[[], Operand]) -> Operand:
    *given, last = arguments
    if isinstance(last, Spread) and (known := stdlib.spread(callee.value, last.stars)):
        if not keywords and not any(isinstance(each, Spread) for each in given):
            return graph.unless_unsupported(functools.partial(
                calls.apply, known, "it", graph, [*given, last.value], {}), lambda _: by_python())
    if isinstance(last, Spread) and last.stars == "**" and not keywords:
        if instances.kind_of(callee.value) == "r" and len(arguments) == 1:
            return graph.operation("{0}({1})", [callee, last],
                                   functools.partial(classes.make_row, graph, callee, last.value))
    counts = _USUAL_COUNTS.get(callee.value) if type(callee.value) is type else None
    if counts and isinstance(last, Spread) and last.stars == "*" and len(arguments) == 1:
        return _by_count(graph, callee, last.value, keywords, counts, by_python)
    return graph.guarded(lambda: _expected(graph, callee, arguments, keywords),
                         lambda plain: graph.call(callee, *plain), by_python)
