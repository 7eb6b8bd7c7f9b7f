"""Lowers `try`, `with` and `raise`.

An exception is an object that a call-out raised. But where the machine knows what Python would
raise, and the handler never looks at it, a mere number stands for it and CPython is not asked.
"""

import ast
import contextlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple

from rddfs.compiler import operators, sites
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Graph, discard
from rddfs.compiler.operands import NONE, Constant, Items, Operand, Unsupported
from rddfs.compiler.sites import Access, Catch, Context, Handled

if TYPE_CHECKING:
    from rddfs.compiler.statements import Statements

# Code that uses these can see an exception's frames, or the one during which it was raised.
_INSPECTING = {"traceback", "__traceback__", "__context__", "format_exc", "print_exc", "tb_frame",
               "tb_lineno", "tb_next", "inspect"}


def _classes(operand: Operand) -> tuple[type, ...] | None:
    if isinstance(operand, Items):
        parts = list(map(_classes, operand.items))
        return None if None in parts else tuple(each for part in parts for each in part or ())
    value = getattr(operand, "value", None) if isinstance(operand, Constant) else None
    listed = value if type(value) is tuple else (value,)
    exact = all(isinstance(each, type) and issubclass(each, BaseException) for each in listed)
    return listed if exact else None


def _matched(frame: "Statements", handler: ast.ExceptHandler) -> int:
    """A bit for each enum raised that the clause catches."""
    checkpoint = frame.graph.checkpoint()
    classes = _classes(frame.evaluate(handler.type)) if handler.type else (BaseException,)
    frame.graph.roll_back(checkpoint)
    if classes is None:
        raise Unsupported("what it catches is not a constant")
    return sum(1 << number for number, raised in sites.raised_classes().items()
               if issubclass(raised, classes))


def _needs_object(frame: "Statements", handler: ast.ExceptHandler) -> bool:
    return _key_of(frame, handler) in frame.graph.real_variables or any(
        isinstance(node, ast.Name) and node.id == handler.name
        or isinstance(node, ast.Raise) and node.exc is None
        for statement in handler.body for node in ast.walk(statement))


def _key_of(frame: "Statements", node: ast.stmt | ast.ExceptHandler) -> str:
    return f"{frame.function.value.__qualname__} exception {node.lineno}:{node.col_offset}"


def _handling(graph: Graph, failure: Operand, unmade: str = "") -> AbstractContextManager[None]:
    return graph.within(graph.context._replace(handled=Handled(failure, unmade)), graph.line)


def _catching(graph: Graph, label: Label, caught: int) -> AbstractContextManager[None]:
    if graph.effects.names & _INSPECTING:
        raise Unsupported("it has a `try`, and may look at a traceback")
    catch = Catch(label, caught, True, len(graph.context.callers))
    return graph.within(graph.context._replace(catch=catch), graph.line)


def _handle(frame: "Statements", handler: ast.ExceptHandler, failure: Operand) -> None:
    variable, is_made = frame.variables.get(handler.name or ""), _needs_object(frame, handler)
    if variable and not is_made:
        frame.graph.unbind(variable)
    elif handler.name:
        frame.write(handler.name, failure)
    with _handling(frame.graph, failure, "" if is_made else _key_of(frame, handler)):
        frame.run(handler.body)
    if variable:
        frame.graph.unbind(variable)


def _with_handlers(frame: "Statements", node: ast.Try) -> None:
    graph = frame.graph
    matches = [_matched(frame, handler) for handler in node.handlers]
    caught = graph.context.catch.caught if graph.context.catch else 0
    for handler, matched in reversed(list(zip(node.handlers, matches))):
        caught = caught & ~matched if _needs_object(frame, handler) else caught | matched

    handlers, done = Label(), Label()
    with _catching(graph, handlers, caught):
        frame.run(node.body)
    frame.run(node.orelse)
    graph.jump(done)

    graph.place(handlers)
    failure = graph.emit("catch")
    for handler, matched in zip(node.handlers, matches):
        following = Label()
        graph.line = handler.lineno
        if handler.type and graph.reachable:
            graph.require_true(following, graph.operation(
                "isinstance({0}, {1})", [failure, frame.evaluate(handler.type)],
                lambda: graph.emit("is_raised", failure, Constant(matched)), is_bool=True))
        _handle(frame, handler, failure)
        graph.jump(done)
        graph.place(following)
    graph.throw(failure)
    graph.place(done)


class Cleanup(NamedTuple):
    """What a `finally` or a `with` does, which is written again on each way out of its block."""

    write: Callable[[], None]
    context: Context  # of the statement
    loops: int  # of its function, that the statement is within


def _protect(frame: "Statements", block: Callable[[], None], cleanup: Callable[[], None],
             caught: int, on_failure: Callable[[Operand], None]) -> None:
    """`on_failure` stands in for the cleanup. If it goes on, the exception is dropped."""
    graph, failed, done = frame.graph, Label(), Label()
    frame.cleanups.append(Cleanup(cleanup, graph.context, len(frame.exits)))
    with _catching(graph, failed, caught):
        block()
    frame.cleanups.pop()
    if graph.reachable:
        cleanup()
    graph.jump(done)

    graph.place(failed)
    if graph.reachable:
        on_failure(graph.emit("catch"))
    graph.place(done)


def clean_up(frame: "Statements", loops: int = 0) -> None:
    """For a way out of all the blocks that lie within so many loops."""
    graph, cleanups, exits = frame.graph, frame.cleanups, frame.exits
    for place, cleanup in reversed(list(enumerate(cleanups))):
        if cleanup.loops >= loops and graph.reachable:
            frame.cleanups, frame.exits = cleanups[:place], exits[:cleanup.loops]
            with graph.within(cleanup.context, graph.line):
                cleanup.write()
    frame.cleanups, frame.exits = cleanups, exits


def lower_try(frame: "Statements", node: ast.Try) -> None:
    graph, key = frame.graph, _key_of(frame, node)
    if not node.finalbody:
        _with_handlers(frame, node)
        return

    def on_failure(failure: Operand) -> None:
        with _handling(graph, failure, "" if is_made else key):
            frame.run(node.finalbody)
        graph.throw(failure)

    is_made, outer = key in graph.real_variables, graph.context.catch
    _protect(frame, lambda: _with_handlers(frame, node) if node.handlers else frame.run(node.body),
             lambda: frame.run(node.finalbody), outer.caught if outer and not is_made else 0,
             on_failure)


def _as_try(frame: "Statements", item: ast.withitem, body: list[ast.stmt]) -> ast.Try | None:
    """The same as `with contextlib.suppress(...)`, but for a group of exceptions."""
    call, graph = item.context_expr, frame.graph
    if not isinstance(call, ast.Call) or call.keywords or item.optional_vars:
        return None
    checkpoint = graph.checkpoint()
    callee, *caught = map(frame.evaluate, (call.func, *call.args)) if all(
        isinstance(each, (ast.Name, ast.Attribute)) for each in (call.func, *call.args)) else [NONE]
    graph.roll_back(checkpoint)
    if (getattr(callee, "value", None) is not contextlib.suppress or not _classes(Items(*caught))
            or graph.effects.is_opaque):  # Only a library raises such a group.
        return None
    handler = ast.ExceptHandler(ast.copy_location(ast.Tuple(call.args, ast.Load()), call), None, [])
    return ast.copy_location(ast.Try(body, [ast.copy_location(handler, call)], [], []), call)


def lower_with(frame: "Statements", items: list[ast.withitem], body: list[ast.stmt]) -> None:
    graph, (item, *rest) = frame.graph, items
    if rest:
        body = [ast.copy_location(ast.With(rest, body), rest[0].context_expr)]
    if plain := _as_try(frame, item, body):
        _with_handlers(frame, plain)
        return

    reason, line = "it has a `with`", graph.line
    both = graph.call_out("enter({0})", [frame.evaluate(item.context_expr)], Access.USER,
                          reason=reason)
    end, value = graph.known_item(both, 0), graph.known_item(both, 1)

    def leave(text: str, *operands: Operand) -> Operand:
        with graph.within(graph.context, line):
            return graph.call_out(text, [end, *operands], Access.USER, reason=reason)

    def block() -> None:
        if item.optional_vars:
            frame.assign(item.optional_vars, value)
        frame.run(body)

    def on_failure(failure: Operand) -> None:
        dropped = Label()
        with _handling(graph, failure):
            graph.require_false(dropped, leave("bool({0}(type({1}), {1}, {1}.__traceback__))",
                                               failure))
        graph.throw(failure)
        graph.place(dropped)

    _protect(frame, block, lambda: discard(leave("{0}(None, None, None)")), 0, on_failure)


def raise_new(graph: Graph, cls: Constant, arguments: Sequence[Operand]) -> None:
    """raise cls(*arguments), for a built-in class."""
    numbers = [number for number, known in sites.raised_classes().items() if known is cls.value]
    attempts = [lambda: graph.emit("fail_as", Constant(numbers[0]))] if numbers else []
    graph.operation("raise {0}" + operators.listed("(", len(arguments), ")", 1),
                    [cls, *map(graph.settle, arguments)], *attempts,
                    reason=f"it raises {cls.value.__name__}")
    graph.end("finish")  # not reached


def lower_raise(frame: "Statements", node: ast.Raise) -> None:
    graph, made = frame.graph, node.exc
    if made is None:
        graph.throw(graph.handled())
        return

    if isinstance(made, ast.Call) and isinstance(made.func, ast.Name) and not node.cause:
        cls = frame.evaluate(made.func)
        if (isinstance(cls, Constant) and _classes(cls) and cls.value.__module__ == "builtins"
                and not made.keywords and not any(isinstance(each, ast.Starred)
                                                  for each in made.args)):
            raise_new(graph, cls, [frame.evaluate(each) for each in made.args])
            return
    operands = [frame.evaluate(each) for each in (made, node.cause) if each]
    graph.call_out("raise {0} from {1}" if node.cause else "raise {0}", operands, Access.READS,
                   reason="it raises an exception")
    graph.end("finish")  # not reached
