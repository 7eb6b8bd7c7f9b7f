"""Calls that the machine attempts as a whole, or leaves to CPython."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Attempt, Graph, discard
from rddfs.compiler.operands import (Collected, Keywords, Lazy, Operand, Register, Spread,
                                     Unsupported)
from rddfs.compiler.sites import Access, Catch

Handler = Callable[..., Any]  # gives an Operand

_signature = functools.cache(inspect.signature)

# A callee calls what it is given under these names before it returns, and does not keep it.
_PROMPT_KEYWORDS = {"key", "default"}

# Of the calls that the machine knows, these keep or give back a function or an iterator.
_KEEPING = {f"{name}()" for name in "append insert add setdefault get pop dict _replace".split()}

# And these take all that an iterator gives before they look at any of it.
_LISTING = {f"{name}()" for name in "tuple join median median_low median_high sorted".split()}


class Primitive:
    """A call that is one instruction, with its positional arguments as they come."""

    def __init__(self, name: str, required: int = 1, defaults: tuple[Operand, ...] = (), *,
                 consumes: int | None = None, changes: bool = False) -> None:
        self.name = name
        self.required = required
        self.defaults = defaults
        self.consumes = consumes  # which argument is an iterable that it uses up
        self.changes = changes

    def __call__(self, graph: Graph, /, *arguments: Operand) -> Operand:
        optional = len(arguments) - self.required
        if not 0 <= optional <= len(self.defaults):
            raise Unsupported(f"it calls {self.name} with {len(arguments)} arguments")
        operands = [graph.consume(each) if place == self.consumes else each
                    for place, each in enumerate((*arguments, *self.defaults[optional:]))]
        if self.changes:
            return graph.change(self.name, *operands)
        return graph.emit(self.name, *operands)


def apply(handler: Handler, name: str, graph: Graph, arguments: Sequence[Operand],
          keywords: Keywords) -> Operand:
    """A handler has the signature of the function that it stands for, after the graph."""
    if any(isinstance(each, Spread) for each in arguments):
        raise Unsupported(f"it calls {name} with * or **")
    try:
        if keywords or not isinstance(handler, Primitive):
            _signature(handler).bind(graph, *arguments, **keywords)
    except TypeError:
        raise Unsupported(f"it calls {name} with other arguments") from None
    result: Operand = handler(graph, *arguments, **keywords)
    return result


def _spelt(callee: str, arguments: Sequence[Operand], keywords: Keywords) -> str:
    """The text of a call, where {0} is in `callee`, and the arguments and keywords follow."""
    places = [f"{{{place}}}" for place in range(1, len(arguments) + len(keywords) + 1)]
    named = [f"{name}={place}" for name, place in zip(keywords, places[len(arguments):])]
    return f"{callee}({', '.join(places[:len(arguments)] + named)})"


def by_python(graph: Graph, callee: str, owner: Operand, arguments: Sequence[Operand],
              keywords: Keywords, reason: str, uses_up: bool = False,
              is_fallback: bool = False) -> Operand:
    """`uses_up` says that the callee is done with any generator by the time that it returns."""
    def settled(operand: Operand, is_prompt: bool) -> Operand:
        if isinstance(operand, Spread):
            return Spread(graph.consume(operand.value), operand.stars)
        if isinstance(operand, Collected):
            return operand
        graph.is_prompt = is_prompt
        try:
            return graph.settle(operand)
        finally:
            graph.is_prompt = False

    operands = [owner, *(settled(each, uses_up and isinstance(each, Lazy)) for each in arguments),
                *(settled(each, uses_up and name in _PROMPT_KEYWORDS)
                  for name, each in keywords.items())]
    return graph.call_out(_spelt(callee, arguments, keywords), operands, Access.LIBRARY,
                          reason=reason, is_fallback=is_fallback)


def _on_items(graph: Graph, callee: str, owner: Operand, arguments: Sequence[Operand],
              keywords: Keywords, call: Callable[[list[Operand]], Operand]) -> Operand:
    """If an iterator fails, its callee might have failed before that, or have been done with it."""
    def replaced(items: Operand) -> list[Operand]:
        return [items if isinstance(each, Lazy) else each for each in arguments]

    items, result, failed, done = graph.emit("build_list"), Register(), Label(), Label()
    outer = graph.context.catch
    catch = Catch(failed, 0, graph.context.in_try, outer.callers if outer else 0)
    with graph.within(graph.context._replace(catch=catch), graph.line):
        graph.loop(next(each for each in arguments if isinstance(each, Lazy)), lambda item: discard(
            graph.primitive("{0}.append({1})", "append", items, item)))
    graph.move(result, call(replaced(Collected(items))))
    graph.jump(done)

    graph.place(failed)
    if graph.reachable:
        failing = graph.call_out("failing_after({0}, {1})", [items, graph.emit("catch")])
        graph.move(result, by_python(graph, callee, owner, replaced(failing), keywords, ""))
    graph.place(done)
    return result


def attempted(graph: Graph, callee: str, owner: Operand, name: str, handlers: Sequence[Handler],
              arguments: Sequence[Operand], keywords: Keywords, *, receives: bool = False,
              wrap: Callable[[Attempt], Attempt] = lambda attempt: attempt) -> Operand:
    """Each handler in turn, and then CPython. If it `receives`, they are given `owner` first."""
    def takes_iterators() -> bool:
        checkpoint = graph.checkpoint()
        placeholders = [Collected(graph.emit("build_list")) if isinstance(each, Lazy) else each
                        for each in arguments]
        taken = any(graph.supports(attempt) for attempt in attempts(placeholders))
        graph.roll_back(checkpoint)
        return taken

    def attempts(given: Sequence[Operand]) -> list[Attempt]:
        return [wrap(functools.partial(apply, handler, name, graph,
                                       [owner, *given] if receives else given, keywords))
                for handler in handlers]

    if any(isinstance(each, Lazy) for each in arguments):
        if graph.on_failure or not takes_iterators():
            return by_python(graph, callee, owner, arguments, keywords, f"it calls {name}",
                             name not in _KEEPING)
        if name not in _LISTING and sum(isinstance(each, Lazy) for each in arguments) == 1:
            return _on_items(graph, callee, owner, arguments, keywords, lambda given: attempted(
                graph, callee, owner, name, handlers, given, keywords, receives=receives,
                wrap=wrap))
        arguments = [Collected(graph.collect(each)) if isinstance(each, Lazy) else each
                     for each in arguments]

    graph.is_prompt = name not in _KEEPING
    try:
        return graph.operation(_spelt(callee, arguments, keywords),
                               [owner, *arguments, *keywords.values()], *attempts(arguments),
                               access=Access.LIBRARY)
    finally:
        graph.is_prompt = False
