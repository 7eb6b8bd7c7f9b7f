"""Lowers `try` and `raise`.

An exception is an object that a call-out raised. But where the machine knows what Python would
raise, and the handler never looks at it, a mere number stands for it and CPython is not asked.
"""

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rddfs.compiler import operators, sites
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Constant, Items, Operand, Unsupported
from rddfs.compiler.sites import Access, Catch

if TYPE_CHECKING:
    from rddfs.compiler.statements import Statements

# Code that uses these can see an exception's frames, or that one is being handled.
_INSPECTING = {"traceback", "exc_info", "exception", "__traceback__", "__context__", "format_exc",
               "print_exc"}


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


def _needs_object(handler: ast.ExceptHandler) -> bool:
    return any(isinstance(node, ast.Name) and node.id == handler.name
               or isinstance(node, ast.Raise) and node.exc is None
               for statement in handler.body for node in ast.walk(statement))


def _handle(frame: "Statements", handler: ast.ExceptHandler, failure: Operand) -> None:
    variable = frame.variables.get(handler.name or "")
    if variable and not _needs_object(handler):
        frame.graph.unbind(variable)
    elif handler.name:
        frame.write(handler.name, failure)
    frame.handled.append(failure)
    frame.run(handler.body)
    frame.handled.pop()
    if variable:
        frame.graph.unbind(variable)


def lower_try(frame: "Statements", node: ast.Try) -> None:
    graph = frame.graph
    if node.finalbody:
        raise Unsupported("it has a `finally`")
    if graph.effects.names & _INSPECTING:
        raise Unsupported("it has a `try`, and may look at a traceback")

    outer = graph.context
    matches = [_matched(frame, handler) for handler in node.handlers]
    caught = outer.catch.caught if outer.catch else 0
    for handler, matched in reversed(list(zip(node.handlers, matches))):
        caught = caught & ~matched if _needs_object(handler) else caught | matched

    handlers, done = Label(), Label()
    with graph.within(outer._replace(catch=Catch(handlers, caught)), node.lineno):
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
        if not frame.handled:
            raise Unsupported("it has a bare `raise` outside its `except`")
        graph.throw(frame.handled[-1])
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
