"""Lowers statements, and the whole body of a function that is called."""

import ast
import functools
from collections import Counter
from collections.abc import Callable, Sequence

from rddfs.compiler import attributes, exceptions, operators, outside
from rddfs.compiler.expressions import Expressions, refuse
from rddfs.compiler.flow import Label
from rddfs.compiler.frames import Frame, assignments, bound_names, own_nodes
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (MISSING, NONE, Body, Constant, Inline, Items, Keywords,
                                     Operand, Register, Unsupported)
from rddfs.compiler.sites import Access, Context
from rddfs.compiler.source import Definition

_DEFERRING = (ast.Lambda, ast.FunctionDef, ast.GeneratorExp, ast.Yield, ast.YieldFrom)
_EMPTY_MAKERS = ("list", "dict", "set", "int", "float", "str", "Counter", "defaultdict")


def body_of(node: Definition) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node.body)]
    return node.body


def _bind(graph: Graph, node: Definition, defaults: Keywords, arguments: Sequence[Operand],
          keywords: Keywords) -> Keywords:
    parameters = node.args
    positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    named = {each.arg for each in (*parameters.args, *parameters.kwonlyargs)}
    bound = dict(zip(positional, arguments))
    extra = {name: value for name, value in keywords.items() if name not in named}
    keywords = {name: value for name, value in keywords.items() if name in named}
    if (len(arguments) > len(positional) and not parameters.vararg
            or extra and not parameters.kwarg or keywords.keys() & bound.keys()
            or not {*positional, *named} <= {*bound, *keywords, *defaults}):
        raise Unsupported("a function is called with the wrong arguments")
    if parameters.vararg:
        bound[parameters.vararg.arg] = Items(*arguments[len(positional):])
    if parameters.kwarg:
        table = bound[parameters.kwarg.arg] = graph.primitive("{{}}", "build_dict")
        for name, value in extra.items():
            operators.set_item(graph, table, Constant(name), value)
    return defaults | bound | keywords


class Statements(Expressions):
    """The frame of one call. A method `_x` lowers the node ast.X."""

    def __init__(self, graph: Graph, enclosing: Frame | Constant) -> None:
        super().__init__(graph, enclosing)
        self.handled: list[Operand] = []  # the exception of each `except` that is open
        self._exits: list[tuple[Label, Label]] = []  # of each open loop: continue, break
        self._give: Body | None = None  # what takes a generator's items
        self._into: Body | None = None  # what takes the result
        self._result = Register()
        self._done = Label()

    def _enter(self, node: Definition, nodes: list[ast.AST], given: Keywords) -> None:
        outer = {name for each in nodes if isinstance(each, (ast.Global, ast.Nonlocal))
                 for name in each.names}
        if isinstance(self.enclosing, Frame) and ast.Global in map(type, nodes):
            raise Unsupported("a nested function has a `global`")
        shared = [name for each in nodes if isinstance(each, ast.FunctionDef)
                  for inner in ast.walk(each) if isinstance(inner, ast.Nonlocal)
                  for name in inner.names]
        assigned = assignments(nodes)
        assigned.update(name for name in shared if name in assigned or name in given)
        counts = assigned + Counter(given.keys())
        self.declare(Counter({name: counts[name] for name in counts.keys() - outer}))
        for name in [*shared, *(each.target.id for each in nodes if type(each) is ast.NamedExpr)]:
            if name in self.variables:
                self.variables[name].volatile = True
        for each in nodes:
            if isinstance(each, ast.ExceptHandler) and each.name in self.variables:
                self.variables[each.name].may_be_unbound = True

        # The caller's variables cannot change before the call ends, and need no copies unless
        # some of this function's code runs after that.
        defers = any(isinstance(each, _DEFERRING) for each in nodes)
        for name, value in given.items():
            if isinstance(value, Register) and name not in assigned and (value.cls or not defers):
                self.graph.know(self.variables[name], value)
            elif isinstance(value, Items) and name not in assigned:
                self.graph.know(self.variables[name], self._kept(value, name, nodes))
            else:
                self.write(name, value)

    def _kept(self, items: Items, name: str, nodes: list[ast.AST]) -> Operand:
        """A tuple need not be built for a parameter that is used once."""
        uses = sum(isinstance(each, ast.Name) and each.id == name for each in nodes)
        nested = any(isinstance(each, (ast.Lambda, ast.FunctionDef)) for each in nodes)
        return self.graph.copy(items) if uses == 1 and not nested else self.graph.settle(items)

    def _inner_context(self, name: str) -> Context:
        graph = self.graph
        catch, callers, path, caller = graph.context
        return Context(catch, (*callers, (path, graph.line, caller)) if path else callers,
                       self.function.value.__code__.co_filename, name)

    def call(self, node: Definition, defaults: Keywords, arguments: Sequence[Operand],
             keywords: Keywords, into: Body | None = None) -> Operand:
        graph, body = self.graph, body_of(node)
        nodes = list(own_nodes(body))
        self._enter(node, nodes, _bind(graph, node, defaults, arguments, keywords))

        name = getattr(node, "name", "<lambda>")
        if any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in nodes):
            return deliver(graph.lazy(functools.partial(self._run_generator, name, body)), into)

        last = body[-1]
        returns = sum(isinstance(each, ast.Return) for each in nodes)
        self._into = into
        with graph.within(self._inner_context(name), node.lineno):
            if isinstance(last, ast.Return) and returns == 1 and not into:
                self.run(body[:-1])
                return self.evaluate(last.value) if graph.reachable else MISSING
            self.run([*body, ast.copy_location(ast.Return(None), last)])
        graph.place(self._done)
        return self._result

    def _run_generator(self, name: str, body: list[ast.stmt], give: Body) -> None:
        self._give = give
        with (self.graph.in_generator(),
              self.graph.within(self._inner_context(name), body[0].lineno)):
            self.run(body)
        self.graph.place(self._done)

    def _gives_fresh(self, node: Definition) -> bool:
        """As `lambda: [0, 0]` does."""
        def is_fresh(each: ast.AST) -> bool:
            if isinstance(each, ast.Name):
                value = None if self.find(each.id) else getattr(self.read(each.id), "value", None)
                return (getattr(value, "__module__", "") in ("builtins", "collections")
                        and getattr(value, "__name__", "") in _EMPTY_MAKERS)
            return isinstance(each, (ast.Lambda, ast.arguments, ast.Constant, ast.List, ast.Tuple,
                                     ast.Dict, ast.Call, ast.Load, ast.UnaryOp, ast.USub))

        checkpoint = self.graph.checkpoint()
        fresh = all(map(is_fresh, ast.walk(node)))
        self.graph.roll_back(checkpoint)  # Reading a name may have written a call-out.
        return fresh

    def define(self, node: Definition) -> Operand:
        parameters = node.args
        positional = [*parameters.posonlyargs, *parameters.args]
        pairs = (*zip(reversed(positional), reversed(parameters.defaults)),
                 *zip(parameters.kwonlyargs, parameters.kw_defaults))
        defaults = {name.arg: self.graph.copy(self.graph.settle(self.evaluate(value)))
                    for name, value in pairs if value}

        def make() -> Operand:
            if not all(isinstance(value, Constant) for value in defaults.values()):
                raise refuse(node)
            return self.made_by_python(node, getattr(node, "name", ""), {})

        return Inline(lambda arguments, keywords: Statements(self.graph, self).call(
            node, defaults, arguments, keywords), make, gives_fresh=self._gives_fresh(node))

    def run(self, block: list[ast.stmt]) -> None:
        for statement in block:
            if not self.graph.reachable:
                break
            method = getattr(self, f"_{type(statement).__name__.lower()}", None)
            if method is None:
                raise refuse(statement)
            self.graph.line = statement.lineno
            method(statement)

    # Simple statements

    def _pass(self, node: ast.stmt) -> None:
        pass

    _global = _nonlocal = _pass

    def _expr(self, node: ast.Expr) -> None:
        value = node.value
        if isinstance(value, ast.Yield) and self._give:
            self._give(self.evaluate(value.value))
        elif isinstance(value, ast.YieldFrom) and self._give:
            self.graph.loop(self.evaluate(value.value), self._give)
        else:
            self.evaluate(value)

    def _assign(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        if len(node.targets) > 1:
            value = self.graph.copy(self.graph.settle(value))
        for target in node.targets:
            self.assign(target, value)

    def _annassign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value))

    def _augassign(self, node: ast.AugAssign) -> None:
        graph, target = self.graph, node.target

        def augment(old: Operand) -> Operand:
            return operators.in_place(graph, type(node.op), old, self.evaluate(node.value))

        if isinstance(target, ast.Name):
            old = self.read(target.id)
            new = augment(old)
            if new is not old:
                self.write(target.id, new)
        elif isinstance(target, ast.Subscript):
            whole, key = (graph.settle(self.evaluate(each))
                          for each in (target.value, target.slice))
            operators.set_item(graph, whole, key, augment(operators.item(graph, whole, key)))
        else:
            owner = graph.settle(self.evaluate(target.value))
            attributes.write(graph, owner, target.attr,
                             augment(attributes.read(graph, owner, target.attr)))

    def _delete(self, node: ast.Delete) -> None:
        graph = self.graph
        for target in node.targets:
            if not isinstance(target, ast.Subscript):
                raise refuse(node)
            whole, key = (graph.settle(self.evaluate(each))
                          for each in (target.value, target.slice))
            graph.operation("del {0}[{1}]", [whole, key],
                            functools.partial(graph.change, "pop", whole, key, MISSING),
                            access=Access.LIBRARY)

    def _return_into(self, node: ast.expr | None, into: Body) -> None:
        """Each result is only iterated, so it need not be built or be put in one register."""
        graph = self.graph
        if isinstance(node, ast.IfExp):
            otherwise, done = Label(), Label()
            self.require(otherwise, node.test)
            self._return_into(node.body, into)
            graph.jump(done)
            graph.place(otherwise)
            self._return_into(node.orelse, into)
            graph.place(done)
        elif not graph.reachable:
            return
        elif isinstance(node, ast.Call):
            with graph.within(graph.context, node.lineno):
                self._call(node, into)
        elif isinstance(node, ast.List):
            into(self._items(node.elts))
        else:
            into(self.evaluate(node))

    def _return(self, node: ast.Return) -> None:
        if self._into:
            self._return_into(node.value, self._into)
        else:
            self.graph.move(self._result, self.evaluate(node.value))
        self.graph.jump(self._done)

    def _raise(self, node: ast.Raise) -> None:
        exceptions.lower_raise(self, node)

    def _assert(self, node: ast.Assert) -> None:
        if __debug__:
            holds, fails = Label(), Label()
            self.branch(node.test, holds, fails)
            self.graph.place(fails)
            if self.graph.reachable:
                exceptions.raise_new(self.graph, Constant(AssertionError),
                                     [self.evaluate(node.msg)] if node.msg else [])
            self.graph.place(holds)

    def _import_by_python(self, node: ast.Import | ast.ImportFrom) -> None:
        names = [alias.asname or alias.name.partition(".")[0] for alias in node.names]
        values = self.graph.call_out(f"{ast.unparse(node)}\n({', '.join(names)},)", [], Access.USER,
                                     scope=self.function, reason=f"it has `{ast.unparse(node)}`")
        for place, name in enumerate(names):
            self.write(name, self.graph.known_item(values, place))

    def _import(self, node: ast.Import) -> None:
        if not all(outside.module(alias.name) for alias in node.names):
            self._import_by_python(node)
            return
        for alias in node.names:
            module = outside.module(alias.name) or NONE
            package = alias.name.partition(".")[0]
            self.graph.imports.append(module)
            self.write(alias.asname or package,
                       module if alias.asname else outside.module(package) or NONE)

    def _importfrom(self, node: ast.ImportFrom) -> None:
        module = outside.module(node.module) if node.module and not node.level else None
        values = [module and outside.attribute(self.graph, module, alias.name)
                  for alias in node.names]
        if not all(values):
            self._import_by_python(node)
            return
        for alias, value in zip(node.names, values):
            self.write(alias.asname or alias.name, value or NONE)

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
        exceptions.lower_try(self, node)

    def _loop(self, node: ast.For | ast.While, drive: Callable[[Callable[[], None]], None]) -> None:
        """`drive` writes the loop, and calls its argument wherever the body goes."""
        assigned = [self.variables[name] for name in bound_names([node]) if name in self.variables]
        broken = Label()
        for variable in assigned:
            variable.steady = False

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


def deliver(result: Operand, into: Body | None) -> Operand:
    if into:
        into(result)
    return result
