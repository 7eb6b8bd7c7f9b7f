"""Lowers statements, and the whole body of a function that is called."""

import ast
import functools
from collections.abc import Callable, Sequence
from types import FunctionType

from rddfs.compiler import operators, outside
from rddfs.compiler.expressions import Expressions, refuse
from rddfs.compiler.frames import Frame, bound_names, own_nodes
from rddfs.compiler.graph import Graph, Label
from rddfs.compiler.operands import (MISSING, Body, Constant, Inline, Items, Keywords, Lazy,
                                     Operand, Register, Unsupported)
from rddfs.compiler.source import Definition

_DEFERRING = (ast.Lambda, ast.FunctionDef, ast.GeneratorExp, ast.Yield, ast.YieldFrom)


def body_of(node: Definition) -> list[ast.stmt]:
    return [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body


def _may_have_effects(node: ast.AST) -> bool:
    return isinstance(node, (ast.Call, ast.AugAssign)) or (
        isinstance(node, (ast.Subscript, ast.Attribute)) and not isinstance(node.ctx, ast.Load))


def _bind(node: Definition, defaults: Keywords, arguments: Sequence[Operand],
          keywords: Keywords) -> Keywords:
    parameters = node.args
    positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    named = {each.arg for each in (*parameters.args, *parameters.kwonlyargs)}
    bound = dict(zip(positional, arguments))
    if parameters.kwarg:
        raise Unsupported("it takes **keywords")
    if (len(arguments) > len(positional) and not parameters.vararg
            or not keywords.keys() <= named - bound.keys()
            or not {*positional, *named} <= {*bound, *keywords, *defaults}):
        raise Unsupported("a function is called with the wrong arguments")
    if parameters.vararg:
        bound[parameters.vararg.arg] = Items(*arguments[len(positional):])
    return defaults | bound | keywords


class Statements(Expressions):
    """The frame of one call. A method `_x` lowers the node ast.X."""

    def __init__(self, graph: Graph, enclosing: Frame | FunctionType) -> None:
        super().__init__(graph, enclosing)
        self._exits: list[tuple[Label, Label]] = []  # of each open loop: continue, break
        self._give: Body | None = None  # what takes a generator's items
        self._result = Register()
        self._done = Label()

    def call(self, node: Definition, defaults: Keywords, arguments: Sequence[Operand],
             keywords: Keywords) -> Operand:
        body = body_of(node)
        nodes = list(own_nodes(body))
        assigned = bound_names(body)
        given = _bind(node, defaults, arguments, keywords)
        self.declare(sorted({*given, *assigned}),
                     {each.target.id for each in nodes if isinstance(each, ast.NamedExpr)})

        # The caller's variables cannot change before the call ends, and need no copies unless
        # some of this function's code runs after that.
        defers = any(isinstance(each, _DEFERRING) for each in nodes)
        for name, value in given.items():
            steady = not defers or value in self.graph.arguments
            if isinstance(value, Register) and name not in assigned and steady:
                self.graph.known[self.variables[name]] = value
            else:
                self.write(name, value)

        if any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in nodes):
            return Lazy(functools.partial(self._run_generator, body))
        last = body[-1]
        returns = sum(isinstance(each, ast.Return) for each in nodes)
        if isinstance(last, ast.Return) and returns == 1:
            self.run(body[:-1])
            return self.evaluate(last.value) if self.graph.reachable else MISSING
        self.run([*body, ast.Return(None)])
        self.graph.place(self._done)
        return self._result

    def _run_generator(self, body: list[ast.stmt], give: Body) -> None:
        self._give = give
        for variable in self.variables.values():
            variable.born = self.graph.size  # Nothing else has been able to see it.
        self.run(body)
        self.graph.place(self._done)

    def define(self, node: Definition) -> Operand:
        parameters = node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        pairs = (*zip(reversed(positional), reversed(parameters.defaults)),
                 *zip(parameters.kwonlyargs, parameters.kw_defaults))
        defaults = {name.arg: self.graph.copy(self.evaluate(value))
                    for name, value in pairs if value}
        return Inline(lambda arguments, keywords: Statements(self.graph, self).call(
            node, defaults, arguments, keywords))

    def run(self, block: list[ast.stmt]) -> None:
        for statement in block:
            if not self.graph.reachable:
                break
            method = getattr(self, f"_{type(statement).__name__.lower()}", None)
            if method is None:
                raise refuse(statement)
            method(statement)

    # Simple statements

    def _pass(self, node: ast.Pass) -> None:
        pass

    def _expr(self, node: ast.Expr) -> None:
        value = node.value
        if isinstance(value, ast.Yield) and self._give:
            self._give(self.evaluate(value.value))
        elif isinstance(value, ast.YieldFrom) and self._give:
            self.graph.loop(self.evaluate(value.value), self._give)
        else:
            self.graph.settle(self.evaluate(value))

    def _assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        if len(node.targets) > 1:
            value = self.graph.copy(self.graph.settle(value))
        for target in node.targets:
            self.assign(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _augment(self, node: ast.AugAssign, old: Operand) -> Operand:
        value = self.evaluate(node.value)
        is_number = isinstance(value, Constant) and type(value.value) in (int, float)
        if isinstance(old, Constant) and not self.graph.survey(old).is_mutable:
            return operators.arithmetic(self.graph, type(node.op), old, value)
        if isinstance(node.op, ast.Add) and not is_number:
            return self.graph.change("add_in_place", old, self.graph.consume(value))
        if not isinstance(node.op, ast.Add):
            old = self.graph.emit("immutable", old)
        return operators.arithmetic(self.graph, type(node.op), old, value)

    def _augassign(self, node: ast.AugAssign) -> None:
        target = node.target
        if isinstance(target, ast.Name):
            self.write(target.id, self._augment(node, self.read(target.id)))
        elif isinstance(target, ast.Subscript):
            whole, key = (self.graph.settle(self.evaluate(each))
                          for each in (target.value, target.slice))
            self.graph.change("set_item", whole, key,
                              self._augment(node, self.graph.emit("item", whole, key)))
        else:
            raise refuse(node)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                raise refuse(node)
            self.graph.change("pop", self.evaluate(target.value), self.evaluate(target.slice),
                              MISSING)

    def _return(self, node: ast.Return) -> None:
        self.graph.move(self._result, self.evaluate(node.value))
        self.graph.jump(self._done)

    def _raise(self, node: ast.Raise) -> None:
        self.graph.end("bail")

    def _assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.graph.insist(self.evaluate(node.test))

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            outside.module(alias.name)
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.write(alias.asname or name, Constant(outside.module(name)))

    def _importfrom(self, node: ast.ImportFrom) -> None:
        module = outside.module("." * node.level + (node.module or ""))
        for alias in node.names:
            self.write(alias.asname or alias.name, Constant(outside.attribute(module, alias.name)))

    def _functiondef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise refuse(node)
        self.write(node.name, self.define(node))

    # Compound statements

    def _if(self, node: ast.If) -> None:
        otherwise, done = Label(), Label()
        self.require(otherwise, node.test)
        self.run(node.body)
        self.graph.jump(done)
        self.graph.place(otherwise)
        self.run(node.orelse)
        self.graph.place(done)

    def _try(self, node: ast.Try) -> None:
        """The handlers are Python's to run: whatever would reach them has bailed out."""
        if node.finalbody:
            raise Unsupported("it has a `finally`")
        self.graph.hides_effects |= any(map(_may_have_effects, own_nodes(node.handlers)))
        self.run(node.body + node.orelse)

    def _loop(self, node: ast.For | ast.While, drive: Callable[[Callable[[], None]], None]) -> None:
        """`drive` writes the loop, and calls its argument wherever the body goes."""
        assigned = [self.variables[name] for name in bound_names([node])]
        broken = Label()

        def body() -> None:
            again = Label()
            self._exits.append((again, broken))
            self.run(node.body)
            self._exits.pop()
            self.graph.place(again)
            self.graph.forget(assigned)

        self.graph.forget(assigned)
        drive(body)
        self.run(node.orelse)
        self.graph.place(broken)

    def _for(self, node: ast.For) -> None:
        iterable = self.evaluate(node.iter)

        def turn(body: Callable[[], None], item: Operand) -> None:
            self.assign(node.target, item)
            body()

        self._loop(node, lambda body: self.graph.loop(iterable, functools.partial(turn, body)))

    def _while(self, node: ast.While) -> None:
        def drive(body: Callable[[], None]) -> None:
            with self.graph.repeating() as done:
                self.graph.add("loop")
                self.require(done, node.test)
                body()

        self._loop(node, drive)

    def _continue(self, node: ast.Continue) -> None:
        self.graph.jump(self._exits[-1][0])

    def _break(self, node: ast.Break) -> None:
        self.graph.jump(self._exits[-1][1])
