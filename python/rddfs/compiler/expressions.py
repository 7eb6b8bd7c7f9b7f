"""Lowers expressions, and the targets of assignments."""

import abc
import ast
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

from rddfs.compiler import library, methods, named, operators, outside, stdlib, templates
from rddfs.compiler.frames import Frame, bound_names
from rddfs.compiler.graph import Label, as_set, static_items
from rddfs.compiler.operands import (NONE, Body, Constant, Inline, Items, Keywords, Lazy, Operand,
                                     Unsupported)
from rddfs.compiler.source import Definition

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def refuse(node: ast.AST) -> Unsupported:
    return Unsupported(f"it has `{ast.unparse(node).splitlines()[0]}`")


class Expressions(Frame, abc.ABC):
    """A method `_x` lowers the node ast.X."""

    @abc.abstractmethod
    def define(self, node: Definition) -> Operand:
        """A function that is written inside this one."""

    def evaluate(self, node: ast.expr | None) -> Operand:
        if node is None:
            return NONE
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            raise refuse(node)
        result: Operand = method(node)
        return result

    def branch(self, node: ast.expr, yes: Label, no: Label) -> None:
        if isinstance(node, ast.BoolOp):
            for value in node.values[:-1]:
                undecided = Label()
                self.branch(value, *((undecided, no) if isinstance(node.op, ast.And)
                                     else (yes, undecided)))
                self.graph.place(undecided)
            node = node.values[-1]
        if not self.graph.reachable:
            return
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self.branch(node.operand, no, yes)
        else:
            self.graph.branch(self.evaluate(node), yes, no)

    def require(self, otherwise: Label, node: ast.expr) -> None:
        passed = Label()
        self.branch(node, passed, otherwise)
        self.graph.place(passed)

    def assign(self, target: ast.expr, value: Operand) -> None:
        if isinstance(target, ast.Name):
            self.write(target.id, value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for part, item in zip(target.elts, self._unpack(target.elts, value)):
                self.assign(part.value if isinstance(part, ast.Starred) else part, item)
        elif isinstance(target, ast.Subscript):
            self.graph.change("set_item", self.evaluate(target.value), self.evaluate(target.slice),
                              value)
        else:
            raise Unsupported(f"it assigns to {ast.unparse(target)}")

    def _unpack(self, targets: list[ast.expr], value: Operand) -> list[Operand]:
        graph = self.graph
        stars = [place for place, each in enumerate(targets) if isinstance(each, ast.Starred)]
        if not stars:
            return graph.unpack(value, len(targets))
        before, after = stars[0], len(targets) - stars[0] - 1
        items = graph.emit("unpack_at_least", graph.collect(value), Constant(before + after))
        return [graph.emit("slice", items, Constant(before), Constant(-after or None), NONE)
                if place == before else
                graph.emit("item", items, Constant(place - len(targets) * (place > before)))
                for place in range(len(targets))]

    def _constant(self, node: ast.Constant) -> Operand:
        return Constant(node.value)

    def _name(self, node: ast.Name) -> Operand:
        return self.read(node.id)

    def _namedexpr(self, node: ast.NamedExpr) -> Operand:
        self.assign(node.target, self.evaluate(node.value))
        return self.read(node.target.id)

    def _lambda(self, node: ast.Lambda) -> Operand:
        return self.define(node)

    # Operators

    def _binop(self, node: ast.BinOp) -> Operand:
        return operators.arithmetic(self.graph, type(node.op), self.evaluate(node.left),
                                    self.evaluate(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Operand:
        if isinstance(node.op, ast.Not):
            return self.graph.choose(functools.partial(self.branch, node))
        return operators.arithmetic(self.graph, type(node.op), self.evaluate(node.operand))

    def _short_circuit(self, is_and: bool, left: Operand, right: Callable[[], Operand]) -> Operand:
        left = self.graph.settle(left)
        decide = functools.partial(self.graph.branch, left)
        if is_and:
            return self.graph.choose(decide, right, lambda: left)
        return self.graph.choose(decide, lambda: left, right)

    def _boolop(self, node: ast.BoolOp) -> Operand:
        first, *rest = node.values
        return self._short_circuit(
            isinstance(node.op, ast.And), self.evaluate(first),
            lambda: self.evaluate(ast.BoolOp(node.op, rest) if len(rest) > 1 else rest[0]))

    def _ifexp(self, node: ast.IfExp) -> Operand:
        return self.graph.choose(functools.partial(self.branch, node.test),
                                 lambda: self.evaluate(node.body),
                                 lambda: self.evaluate(node.orelse))

    def _compared(self, kind: ast.cmpop, node: ast.expr) -> Operand:
        """A display that is only searched can be built once, or not at all."""
        if isinstance(kind, (ast.In, ast.NotIn)) and isinstance(node, (ast.List, ast.Set)):
            values = [each.value for each in node.elts if isinstance(each, ast.Constant)]
            if len(values) == len(node.elts):
                return Constant((frozenset if isinstance(node, ast.Set) else tuple)(values))
        return self.evaluate(node)

    def _chain(self, left: Operand, links: list[tuple[ast.cmpop, ast.expr]]) -> Operand:
        (kind, node), *rest = links
        right = self.graph.settle(self.evaluate(node)) if rest else self._compared(kind, node)
        outcome = operators.compare(self.graph, type(kind), left, right)
        if not rest:
            return outcome
        return self._short_circuit(True, outcome, lambda: self._chain(right, rest))

    def _compare(self, node: ast.Compare) -> Operand:
        kind, left = node.ops[0], node.left
        if (len(node.ops) == 1 and isinstance(kind, (ast.Eq, ast.NotEq, ast.Is, ast.IsNot))
                and isinstance(left, ast.Call) and len(left.args) == 1 and not left.keywords
                and self._names(left.func, type)):
            wanted = self.evaluate(node.comparators[0])
            if not isinstance(wanted, Constant) or not isinstance(wanted.value, type):
                raise refuse(node)
            same = library.is_instance(self.graph, self.evaluate(left.args[0]), wanted.value, True)
            return same if isinstance(kind, (ast.Eq, ast.Is)) else self.graph.negate(same)
        return self._chain(self.evaluate(left), list(zip(node.ops, node.comparators)))

    def _names(self, node: ast.expr, builtin: object) -> bool:
        return isinstance(node, ast.Name) and getattr(self.read(node.id), "value", None) is builtin

    def _subscript(self, node: ast.Subscript) -> Operand:
        whole, key = self.evaluate(node.value), node.slice
        if isinstance(key, ast.Slice):
            return self.graph.emit("slice", whole,
                                   *map(self.evaluate, (key.lower, key.upper, key.step)))
        return operators.item(self.graph, whole, self.evaluate(key))

    # Displays

    def _items(self, nodes: list[ast.expr]) -> Operand:
        """Items, or a new list where one of them is starred."""
        if not any(isinstance(each, ast.Starred) for each in nodes):
            return Items(*map(self.evaluate, nodes))
        items = self.graph.emit("build_list")
        for each in nodes:
            if isinstance(each, ast.Starred):
                self.graph.emit("extend", items, self.graph.consume(self.evaluate(each.value)))
            else:
                self.graph.emit("append", items, self.evaluate(each))
        return items

    def _tuple(self, node: ast.Tuple) -> Operand:
        items = self._items(node.elts)
        if isinstance(items, Items):
            return operators.make_tuple(self.graph, list(items.items))
        return self.graph.emit("tuple", items)

    def _list(self, node: ast.List) -> Operand:
        items = self._items(node.elts)
        return self.graph.emit("build_list", *items.items) if isinstance(items, Items) else items

    def _set(self, node: ast.Set) -> Operand:
        return as_set(self.graph.emit("set", self._items(node.elts)))

    def _dict(self, node: ast.Dict) -> Operand:
        entries = list(zip(node.keys, node.values))
        if None not in node.keys:
            return self.graph.emit("build_dict",
                                   *(self.evaluate(part) for entry in entries for part in entry))
        result = self.graph.emit("build_dict")
        for key, value in entries:
            if key is None:
                self.graph.emit("merge", result, self.evaluate(value))
            else:
                self.graph.emit("set_item", result, self.evaluate(key), self.evaluate(value))
        return result

    def _joinedstr(self, node: ast.JoinedStr) -> Operand:
        return templates.concatenate(self.graph, [self.evaluate(each) for each in node.values])

    def _formattedvalue(self, node: ast.FormattedValue) -> Operand:
        value = self.evaluate(node.value)
        layout = self.evaluate(node.format_spec) if node.format_spec else Constant("")
        conversion = chr(node.conversion) if node.conversion > 0 else None
        return templates.field(self.graph, value, conversion, layout)

    # Comprehensions

    def _generate(self, node: Comprehension, *elements: ast.expr) -> Lazy:
        source = self.evaluate(node.generators[0].iter)

        def run(body: Body) -> None:
            inner = type(self)(self.graph, self)
            inner.declare(bound_names(clause.target for clause in node.generators))
            inner._clauses(node.generators, source, lambda: body(
                inner.evaluate(elements[0]) if len(elements) == 1
                else Items(*map(inner.evaluate, elements))))

        return Lazy(run)

    def _clauses(self, clauses: list[ast.comprehension], source: Operand,
                 innermost: Callable[[], None]) -> None:
        clause, *rest = clauses

        def body(item: Operand) -> None:
            skip = Label()
            self.assign(clause.target, item)
            for condition in clause.ifs:
                self.require(skip, condition)
            if rest:
                self._clauses(rest, self.evaluate(rest[0].iter), innermost)
            else:
                innermost()
            self.graph.place(skip)

        self.graph.loop(source, body)

    def _generatorexp(self, node: ast.GeneratorExp) -> Operand:
        return self._generate(node, node.elt)

    def _listcomp(self, node: ast.ListComp) -> Operand:
        return self.graph.collect(self._generate(node, node.elt))

    def _setcomp(self, node: ast.SetComp) -> Operand:
        return as_set(self.graph.emit("set", self.graph.collect(self._generate(node, node.elt))))

    def _dictcomp(self, node: ast.DictComp) -> Operand:
        entries = self._generate(node, node.key, node.value)
        return self.graph.emit("dict", self.graph.collect(entries))

    # Calls

    def _member(self, owner: Operand, name: str) -> Operand:
        if isinstance(owner, Constant) and not methods.has_methods(owner.value):
            value = outside.attribute(owner.value, name)
            if outside.is_declared_constant(owner.value, name):
                self.graph.frozen.add(id(value))
            return Constant(value)
        return Inline(functools.partial(methods.call, self.graph, owner, name))

    def _attribute(self, node: ast.Attribute) -> Operand:
        owner = self.evaluate(node.value)
        if not isinstance(owner, Constant):
            if node.attr in named.fields_seen:
                return self.graph.emit("attribute", owner, Constant(node.attr))
            for handler in stdlib.attributes(node.attr):
                return methods.apply(handler, node.attr, self.graph, [owner], {})
            if node.attr not in methods.METHODS:
                raise Unsupported(f"it reads the attribute {node.attr}")
        return self._member(self.graph.copy(owner), node.attr)

    def _spread(self, callee: Operand, earlier: int, node: ast.Starred) -> list[Operand]:
        value = self.evaluate(node.value)
        items = static_items(value)
        if items is not None:
            return list(items)
        # Any other number than the function takes bails out.
        function: Any = getattr(callee, "value", None)
        if named.is_tuple_class(function) and len(function._fields) > earlier:
            return self.graph.unpack(value, len(function._fields) - earlier)
        if isinstance(function, FunctionType) and function.__code__.co_argcount > earlier:
            return self.graph.unpack(value, function.__code__.co_argcount - earlier)
        raise refuse(node)

    def _call(self, node: ast.Call) -> Operand:
        if not isinstance(node.func, ast.Attribute):
            return self._call_with(self.evaluate(node.func), node)
        inner = node.func.value
        if isinstance(inner, ast.Call) and node.func.attr.endswith("digest"):
            new = self.evaluate(inner.func)
            if isinstance(new, Constant) and not node.args and not node.keywords:
                if chained := stdlib.hashing.chained(new.value, node.func.attr):
                    return self._call_with(Constant(functools.partial(chained, new.value)), inner)
            owner = self._call_with(new, inner)
        else:
            owner = self.evaluate(inner)
        return self._call_with(self._member(owner, node.func.attr), node)

    def _call_with(self, callee: Operand, node: ast.Call) -> Operand:
        arguments: list[Operand] = []
        for each in node.args:
            if isinstance(each, ast.Starred):
                arguments += self._spread(callee, len(arguments), each)
            else:
                arguments.append(self.evaluate(each))
        keywords: Keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise refuse(keyword)
            keywords[keyword.arg] = self.evaluate(keyword.value)
        return self.graph.call(callee, arguments, keywords)
