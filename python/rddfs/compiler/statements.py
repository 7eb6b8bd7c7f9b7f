"""Lowers statements, and the whole body of a function that is called."""

import ast
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rddfs.compiler import attributes, exceptions, matching, operators, outside, source
from rddfs.compiler.expressions import Expressions, refuse
from rddfs.compiler.flow import Label
from rddfs.compiler.frames import Frame, assignments, bound_names, own_nodes
from rddfs.compiler.graph import Graph, NeedsObject
from rddfs.compiler.operands import (MISSING, NONE, Body, Constant, Inline, Items, Keywords,
                                     Lazy, Operand, Register, Unsupported)
from rddfs.compiler.recursion import Subroutine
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


def _relayed_by(node: ast.AST) -> str:
    """The name in `for name in ...: yield name`."""
    match node:
        case ast.For(ast.Name(name), _, [ast.Expr(ast.Yield(ast.Name(given)))], []):
            return name if given == name else ""
    return ""


class Statements(Expressions):
    """The frame of one call. A method `_x` lowers the node ast.X."""

    def __init__(self, graph: Graph, enclosing: Frame | Constant) -> None:
        super().__init__(graph, enclosing)
        self.cleanups: list[exceptions.Cleanup] = []  # of each `finally` and `with` that is open
        self.exits: list[tuple[Label, Label]] = []  # of each open loop: continue, break
        self._give: Body | None = None  # what takes a generator's items
        self._into: Body | None = None  # what takes the result
        self._nodes: list[ast.AST] = []  # of a generator, with those of its nested functions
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
        catch, callers, path, caller, handled = graph.context
        return Context(catch, (*callers, (path, graph.line, caller)) if path else callers,
                       self.function.value.__code__.co_filename, name, handled)

    def call(self, node: Definition, defaults: Keywords, arguments: Sequence[Operand],
             keywords: Keywords, into: Body | None = None) -> Operand:
        graph, nodes = self.graph, list(own_nodes(body_of(node)))
        given = _bind(graph, node, defaults, arguments, keywords)
        is_generator = any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in nodes)
        callee = node, self.enclosing if isinstance(self.enclosing, Frame) else self.function.value
        key = f"{self.function.value.__qualname__} call {node.lineno}:{node.col_offset}"
        is_recursive = key in graph.real_variables
        if callee in graph.calls:
            if not is_recursive:
                raise NeedsObject(key)
            outermost, frame = graph.calls[callee]
            return deliver(self._call_again(outermost, frame, given, is_generator), into)

        if is_generator:
            if is_recursive:
                given = {name: graph.copy(graph.settle(each)) for name, each in given.items()}
            else:
                self._enter(node, nodes, given)
            return deliver(graph.lazy(functools.partial(
                self._run_generator, callee, node, given if is_recursive else None)), into)

        subroutine = Subroutine(graph, given) if is_recursive else None
        if subroutine:
            self._result, given = Register(), dict(subroutine.parameters)
        self._enter(node, nodes, given)
        with self._writing({**graph.calls, callee: (subroutine, self)}):
            result = self._run_function(node, nodes, None if subroutine else into)
        return deliver(subroutine.finish(result), into) if subroutine else result

    @contextmanager
    def _writing(self, calls: dict[object, Any]) -> Iterator[None]:
        outer, self.graph.calls = self.graph.calls, calls
        try:
            yield
        finally:
            self.graph.calls = outer

    def _call_again(self, subroutine: Subroutine, frame: "Statements", given: Keywords,
                    is_generator: bool) -> Operand:
        if not is_generator:
            return subroutine.call(given)
        graph = self.graph

        def delegate(caller: object) -> bool:
            may = caller is frame and graph.context.catch is subroutine.catch
            if may:
                subroutine.call(given)
            return may

        items: Lazy = graph.lazy(lambda body: graph.loop(graph.settle(Lazy(items.run, items.make,
                                                                           resumes=True)), body))
        items.delegate = delegate
        return items

    def _run_function(self, node: Definition, nodes: list[ast.AST], into: Body | None) -> Operand:
        graph, body = self.graph, body_of(node)
        last = body[-1]
        returns = sum(isinstance(each, ast.Return) for each in nodes)
        self._into = into
        with graph.within(self._inner_context(getattr(node, "name", "<lambda>")), node.lineno):
            if isinstance(last, ast.Return) and returns == 1 and not into:
                self.run(body[:-1])
                return self.evaluate(last.value) if graph.reachable else MISSING
            self.run([*body, ast.copy_location(ast.Return(None), last)])
        graph.place(self._done)
        return self._result

    def _run_generator(self, callee: object, node: Definition, given: Keywords | None,
                       give: Body) -> None:
        """It is `given` its arguments only now if it calls itself."""
        graph, body, outer = self.graph, body_of(node), self.graph.calls

        def outside_it(item: Operand) -> None:
            with self._writing(outer):
                give(item)

        self._give, self._nodes = outside_it, list(ast.walk(node))
        with (graph.in_generator(),
              graph.within(self._inner_context(getattr(node, "name", "<lambda>")), body[0].lineno)):
            subroutine = None if given is None else Subroutine(graph, given)
            if subroutine:
                self._enter(node, list(own_nodes(body)), dict(subroutine.parameters))
            with self._writing({**outer, callee: (subroutine, self)}):
                self.run(body)
            graph.place(self._done)
            if subroutine:
                subroutine.finish(NONE)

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
            if method is None or not source.is_known(statement):
                raise refuse(statement)
            self.graph.line = statement.lineno
            method(statement)

    # Simple statements

    def _pass(self, node: ast.stmt) -> None:
        pass

    _global = _nonlocal = _pass

    def _delegates(self, items: Operand) -> bool:
        """If they come of a call of this very generator, writes that call to yield them itself."""
        return isinstance(items, Lazy) and items.delegate is not None and items.delegate(self)

    def _expr(self, node: ast.Expr) -> None:
        value = node.value
        if isinstance(value, (ast.Yield, ast.YieldFrom)) and self.cleanups:
            raise Unsupported("it yields within a `with` or before a `finally`")
        if isinstance(value, ast.Yield) and self._give:
            self._give(self.evaluate(value.value))
        elif isinstance(value, ast.YieldFrom) and self._give:
            items = self.evaluate(value.value)
            if not self._delegates(items):
                self.graph.loop(items, self._give)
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
        if self.cleanups:
            result = self.graph.copy(self.graph.settle(self.evaluate(node.value)))
            exceptions.clean_up(self)
            if self.graph.reachable:
                (self._into or functools.partial(self.graph.move, self._result))(result)
        elif self._into:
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

    def _with(self, node: ast.With) -> None:
        exceptions.lower_with(self, node.items, node.body)

    def _match(self, node: ast.Match) -> None:
        matching.lower_match(self, node)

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
            self.exits.append((again, broken))
            self.run(node.body)
            self.exits.pop()
            self.graph.place(again)
            self.graph.forget(assigned)

        self.graph.forget(assigned)
        drive(body)
        self.run(node.orelse)
        self.graph.place(broken)

    def _only_yields(self, node: ast.For) -> bool:
        """Whether it is `yield from` in other words, and nothing else uses its variable."""
        if not (name := _relayed_by(node)):
            return False
        uses = sum(isinstance(each, ast.Name) and each.id == name for each in self._nodes)
        return not self.cleanups and uses == 2 * sum(
            _relayed_by(each) == name for each in self._nodes)

    def _for(self, node: ast.For) -> None:
        iterable = self.evaluate_iterable(node.iter)
        if self._only_yields(node) and self._delegates(iterable):
            return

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
        exceptions.clean_up(self, len(self.exits))
        self.graph.jump(self.exits[-1][0])

    def _break(self, node: ast.Break) -> None:
        exceptions.clean_up(self, len(self.exits))
        self.graph.jump(self.exits[-1][1])


def deliver(result: Operand, into: Body | None) -> Operand:
    if into:
        into(result)
    return result
