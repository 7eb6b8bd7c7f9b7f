"""Lowers expressions, and the targets of assignments."""

import abc
import ast
import copy
import functools
import re
from collections.abc import Callable
from contextlib import nullcontext

from rddfs.compiler import (attributes, classes, congruences, consumers, operators, outside, source,
                            templates)
from rddfs.compiler.flow import Label
from rddfs.compiler.frames import Frame, assignments, own_nodes
from rddfs.compiler.graph import discard
from rddfs.compiler.operands import (FALSE, NONE, TRUE, Body, Constant, Inline, Items, Keywords,
                                     Lazy, Operand, Register, Spread, Unsupported)
from rddfs.compiler.source import Definition
from rddfs.compiler.stdlib import hashing

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

_PLAIN_FIELD = re.compile(r"(%%|%[-+ #0]*[0-9]{0,2}(?:\.[0-9]{0,2})?[sra])")
_RANKING = ("min", "max", "sorted", "sort", "nlargest", "nsmallest")
_RANKS = ("get", "count", "index", "find", "__getitem__")


def refuse(node: ast.AST) -> Unsupported:
    return Unsupported(f"it has `{ast.unparse(node).splitlines()[0]}`")


def _line_of(node: ast.expr) -> int:
    """As a traceback has it."""
    named = node.func if isinstance(node, ast.Call) else node
    return (named.end_lineno if isinstance(named, ast.Attribute) else None) or node.lineno


def _as_pieces(node: ast.BinOp) -> list[str | tuple[str, ast.expr]]:
    """Python makes "%s %r" % (a, b()) an f-string, and so formats a before it calls b."""
    match node:
        case ast.BinOp(ast.Constant(str(layout)), ast.Mod(), ast.Tuple([*items])):
            texts = _PLAIN_FIELD.split(layout)
            fields = [each for each in texts[1::2] if each != "%%"]
            if len(fields) == len(items) and not any("%" in each for each in texts[::2]) and any(
                    isinstance(each, ast.Call) for item in items[1:] for each in ast.walk(item)
            ) and ast.Starred not in map(type, items):
                rest = iter(items)
                return [each if place % 2 == 0 else "%" if each == "%%" else (each, next(rest))
                        for place, each in enumerate(texts) if each]
    return []


def escaped(node: ast.AST) -> str:
    """Its source, for the text of a call-out."""
    return ast.unparse(node).replace("{", "{{").replace("}", "}}")


class Expressions(Frame, abc.ABC):
    """A method `_x` lowers the node ast.X."""

    @abc.abstractmethod
    def define(self, node: Definition) -> Operand:
        """A function that is written inside this one."""

    def evaluate(self, node: ast.expr | None) -> Operand:
        if node is None:
            return NONE
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None or not source.is_known(node):
            raise refuse(node)
        outer, self.graph.line = self.graph.line, _line_of(node)
        result: Operand = method(node)
        self.graph.line = outer
        return result

    def evaluate_iterable(self, node: ast.expr) -> Operand:
        """A list of functions that is only looped over is as good as a tuple, and is unrolled."""
        if not isinstance(node, ast.List):
            return self.evaluate(node)
        items = self._items(node.elts)
        if not isinstance(items, Items) or all(
                callable(getattr(each, "value", None)) for each in items.items):
            return items
        return self.graph.emit("build_list", *items.items)

    def branch(self, node: ast.expr, yes: Label, no: Label) -> None:
        if not self.graph.reachable:
            return
        if isinstance(node, ast.BoolOp):
            for value in node.values[:-1]:
                undecided = Label()
                self.branch(value, *((undecided, no) if isinstance(node.op, ast.And)
                                     else (yes, undecided)))
                self.graph.place(undecided)
            self.branch(node.values[-1], yes, no)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self.branch(node.operand, no, yes)
        elif isinstance(node, ast.Compare):
            with self.graph.within(self.graph.context, node.lineno):
                self.graph.branch(self._compare(node, True), yes, no)
        else:
            self.graph.branch(self.evaluate(node), yes, no)

    def require(self, otherwise: Label, node: ast.expr) -> None:
        passed = Label()
        self.branch(node, passed, otherwise)
        self.graph.place(passed)

    def made_by_python(self, node: ast.AST, result: str, given: Keywords) -> Operand:
        """A real function or generator, which has the values that its variables have now."""
        if any(isinstance(each, (ast.NamedExpr, ast.Nonlocal)) for each in ast.walk(node)):
            raise refuse(node)
        values = self.captured(node) | given
        lines = [f"{name} = {{{number}}}" for number, name in enumerate(values)]
        return self.graph.call_out("\n".join([*lines, escaped(node), result]).strip(),
                                   list(values.values()), scope=self.function,
                                   reason="it uses a function or a generator as a value")

    # Targets

    def assign(self, target: ast.expr, value: Operand) -> None:
        graph = self.graph
        if isinstance(target, ast.Name):
            self.write(target.id, value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for part, item in zip(target.elts, self._unpack(target.elts, value)):
                self.assign(part.value if isinstance(part, ast.Starred) else part, item)
        elif isinstance(target, ast.Subscript):
            value = graph.settle(value)
            operators.set_item(graph, self.evaluate(target.value), self.evaluate(target.slice),
                               value)
        elif isinstance(target, ast.Attribute):
            value = graph.settle(value)
            attributes.write(graph, self.evaluate(target.value), target.attr, value)
        else:
            raise refuse(target)

    def _unpack(self, targets: list[ast.expr], value: Operand) -> list[Operand]:
        graph = self.graph
        stars = [place for place, each in enumerate(targets) if isinstance(each, ast.Starred)]
        if not stars:
            return graph.unpack(value, len(targets))

        before, after = stars[0], len(targets) - stars[0] - 1
        names = ", ".join("*" * (place == before) + f"item{place}" for place in range(len(targets)))
        whole = graph.settle(graph.consume(value))

        def split() -> Operand:
            items = graph.emit("unpack_at_least", graph.emit("list", whole),
                               Constant(before + after))
            return Items(*(
                graph.emit("slice", items, Constant(before), Constant(-after or None), NONE)
                if place == before else
                graph.emit("item", items, Constant(place - len(targets) * (place > before)))
                for place in range(len(targets))))

        parts = graph.operation(f"[{names}] = {{0}}\n({names.replace('*', '')},)", [whole], split)
        return [graph.known_item(parts, place) for place in range(len(targets))]

    def _constant(self, node: ast.Constant) -> Operand:
        return Constant(node.value)

    def _name(self, node: ast.Name) -> Operand:
        return self.read(node.id)

    def _namedexpr(self, node: ast.NamedExpr) -> Operand:
        value = self.graph.settle(self.evaluate(node.value))
        self.assign(node.target, value)
        return self.graph.copy(value)

    def _lambda(self, node: ast.Lambda) -> Operand:
        return self.define(node)

    # Operators

    def _binop(self, node: ast.BinOp) -> Operand:
        if pieces := _as_pieces(node):
            return templates.concatenate(self.graph, [
                Constant(each) if isinstance(each, str) else self.graph.settle(operators.arithmetic(
                    self.graph, ast.Mod, Constant(each[0]), Items(self.evaluate(each[1]))))
                for each in pieces])
        if fused := congruences.lower(self.graph, node, self.evaluate):
            return fused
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
        others = ast.copy_location(ast.BoolOp(node.op, rest), rest[0]) if rest[1:] else rest[0]
        return self._short_circuit(isinstance(node.op, ast.And), self.evaluate(first),
                                   lambda: self.evaluate(others))

    def _ifexp(self, node: ast.IfExp) -> Operand:
        def alternative(branch: ast.expr) -> Operand:
            value = self.evaluate(branch)
            outside.add_candidates(self.graph, value)
            return value

        return self.graph.choose(functools.partial(self.branch, node.test),
                                 lambda: alternative(node.body), lambda: alternative(node.orelse))

    def _compared(self, kind: ast.cmpop, node: ast.expr) -> Operand:
        """A display that is only searched can be built once, or not at all."""
        if isinstance(kind, (ast.In, ast.NotIn)) and isinstance(node, (ast.List, ast.Set)):
            values = [each.value for each in node.elts if isinstance(each, ast.Constant)]
            if len(values) == len(node.elts):
                return Constant((frozenset if isinstance(node, ast.Set) else tuple)(values))
        return self.evaluate(node)

    def _chain(self, left: Operand, externals: list[tuple[ast.cmpop, ast.expr]],
               as_bool: bool) -> Operand:
        (kind, node), *rest = externals
        right = self.graph.settle(self.evaluate(node)) if rest else self._compared(kind, node)
        outcome = operators.compare(self.graph, type(kind), left, right, as_bool)
        if not rest:
            return outcome
        return self._short_circuit(True, outcome, lambda: self._chain(right, rest, as_bool))

    def _compare(self, node: ast.Compare, as_bool: bool = False) -> Operand:
        kind, left = node.ops[0], node.left
        if (len(node.ops) == 1 and isinstance(kind, (ast.Eq, ast.NotEq, ast.Is, ast.IsNot))
                and isinstance(left, ast.Call) and len(left.args) == 1 and not left.keywords
                and not isinstance(left.args[0], ast.Starred) and self._names(left.func, type)):
            value, wanted = self.evaluate(left.args[0]), self.evaluate(node.comparators[0])
            same = classes.has_type(self.graph, value, wanted,
                                    "is" if isinstance(kind, (ast.Is, ast.IsNot)) else "==")
            return same if isinstance(kind, (ast.Eq, ast.Is)) else self.graph.negate(same)
        return self._chain(self.evaluate(left), list(zip(node.ops, node.comparators)), as_bool)

    def _names(self, node: ast.expr, builtin: object) -> bool:
        return isinstance(node, ast.Name) and getattr(self.read(node.id), "value", None) is builtin

    def _slice(self, node: ast.Slice) -> Operand:
        return self.graph.call_out("slice({0}, {1}, {2})", [
            self.evaluate(each) for each in (node.lower, node.upper, node.step)])

    def _subscript(self, node: ast.Subscript) -> Operand:
        whole, key = self.evaluate(node.value), node.slice
        if isinstance(key, ast.Slice):
            return self.graph.primitive("{0}[{1}:{2}:{3}]", "slice", whole,
                                        *map(self.evaluate, (key.lower, key.upper, key.step)))
        return operators.item(self.graph, whole, self.evaluate(key))

    # Displays

    def _items(self, nodes: list[ast.expr]) -> Operand:
        """Items, or a new list where one of them is starred."""
        graph = self.graph
        if not any(isinstance(each, ast.Starred) for each in nodes):
            parts = list(map(self.evaluate, nodes))
            outside.add_candidates(graph, *parts)
            return Items(*parts)
        items = graph.emit("build_list")
        for each in nodes:
            if isinstance(each, ast.Starred):
                graph.primitive("{0}.extend([*{1}])", "extend", items,
                                graph.consume(self.evaluate(each.value)))
            else:
                graph.primitive("{0}.append({1})", "append", items, self.evaluate(each))
        return items

    def _tuple(self, node: ast.Tuple) -> Operand:
        items = self._items(node.elts)
        if isinstance(items, Items):
            return operators.make_tuple(items)
        return self.graph.primitive("tuple({0})", "tuple", items)

    def _list(self, node: ast.List) -> Operand:
        items = self._items(node.elts)
        return self.graph.emit("build_list", *items.items) if isinstance(items, Items) else items

    def _set(self, node: ast.Set) -> Operand:
        if any(isinstance(each, ast.Starred) for each in node.elts):
            parts = [Spread(self.graph.consume(self.evaluate(each.value)), "*")
                     if isinstance(each, ast.Starred) else self.evaluate(each)
                     for each in node.elts]
            return self.graph.call_out(operators.listed("{{", len(parts), "}}"), parts)
        items = Items(*map(self.evaluate, node.elts))
        if len(node.elts) > 2 and all(isinstance(each, Constant) for each in items.items):
            # CPython may copy a frozenset instead, which can give another order.
            return self.made_by_python(node, "", {})
        return self.graph.primitive("set({0})", "set", items)

    def _copy_of(self, mapping: Operand) -> Operand:
        """{**mapping}"""
        graph = self.graph

        def whole() -> Operand:
            graph.check(graph.has_type(mapping, "dict"))
            return graph.emit("copy", mapping)

        def key_by_key() -> Operand:
            result = graph.emit("build_dict")
            graph.emit("merge", result, mapping)
            return result

        return graph.operation("{{**{0}}}", [mapping], whole, key_by_key)

    def _dict(self, node: ast.Dict) -> Operand:
        graph = self.graph
        if None not in node.keys:
            parts = [graph.settle(self.evaluate(part))
                     for entry in zip(node.keys, node.values) for part in entry]
            outside.add_candidates(graph, *parts[1::2])
            text = ", ".join(f"{{{place}}}: {{{place + 1}}}" for place in range(0, len(parts), 2))
            return graph.primitive("{{" + text + "}}", "build_dict", *parts)
        result = graph.primitive("{{}}", "build_dict") if node.keys[0] else self._copy_of(
            graph.settle(self.evaluate(node.values[0])))
        for key, value in list(zip(node.keys, node.values))[not node.keys[0]:]:
            if key is None:
                graph.primitive("{0}.update({{**{1}}})", "merge", result, self.evaluate(value))
            else:
                operators.set_item(graph, result, self.evaluate(key), self.evaluate(value))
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
        graph = self.graph
        first, *others = node.generators
        if any(clause.is_async for clause in node.generators):
            raise refuse(node)
        iterable = self.evaluate_iterable(first.iter)
        iterable = graph.copy(iterable) if isinstance(iterable, Items) else graph.iterator(iterable)
        written = graph.context
        waits = Register(is_bool=True)  # for its next turn; an exception is the end of it
        graph.move(waits, TRUE)

        def run(body: Body) -> None:
            def pass_on(item: Operand) -> None:
                graph.move(waits, TRUE)
                body(item)
                graph.move(waits, FALSE)

            def give() -> None:
                if isinstance(elements[0], ast.Starred):  # from Python 3.15
                    inner._spread_element(node, inner.evaluate(elements[0].value), pass_on)
                else:
                    pass_on(inner.evaluate(elements[0]) if len(elements) == 1
                            else Items(*map(inner.evaluate, elements)))

            inner, ended = type(self)(graph, self), Label()
            inner.declare(assignments(own_nodes(clause.target for clause in node.generators)))
            for variable in inner.variables.values():
                variable.steady = False
            if generator.variable and generator.resumes:
                graph.require_true(ended, waits)
            graph.move(waits, FALSE)
            with (graph.in_generator() if isinstance(node, ast.GeneratorExp) else nullcontext(),
                  graph.within(written._replace(catch=graph.context.catch), node.lineno)):
                inner._clauses(node.generators, iterable, give)
            graph.place(ended)

        def make() -> Operand:
            real = copy.deepcopy(node)
            real.generators[0].iter = ast.Name("_source", ast.Load())
            return self.made_by_python(real, "", {"_source": iterable})

        generator = graph.lazy(run, make, resumes=not others and getattr(iterable, "resumes", False)
                               and not isinstance(elements[0], ast.Starred))
        return generator

    def _spread_element(self, node: Comprehension, items: Operand, body: Body) -> None:
        if isinstance(node, ast.SetComp):  # whose order would be that of update()
            raise refuse(node)
        self.graph.loop(self.graph.primitive("[*{0}]", "list", self.graph.consume(items))
                        if isinstance(node, ast.ListComp) else items, body)

    def _clauses(self, clauses: list[ast.comprehension], iterable: Operand,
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

        self.graph.loop(iterable, body)

    def _generatorexp(self, node: ast.GeneratorExp) -> Operand:
        return self._generate(node, node.elt)

    def _listcomp(self, node: ast.ListComp) -> Operand:
        return self.graph.collect(self._generate(node, node.elt))

    def _setcomp(self, node: ast.SetComp) -> Operand:
        return consumers.make_set(self.graph, self._generate(node, node.elt))

    def _dictcomp(self, node: ast.DictComp) -> Operand:
        graph = self.graph
        result = graph.primitive("{{}}", "build_dict")
        if not node.value:  # {**each for ...}, from Python 3.15
            graph.loop(self._generate(node, node.key), lambda each: discard(
                graph.primitive("{0}.update({{**{1}}})", "merge", result, each)))
            return result
        graph.loop(self._generate(node, node.key, node.value),
                   lambda entry: operators.set_item(graph, result, *graph.unpack(entry, 2)))
        return result

    # Calls

    def _attribute(self, node: ast.Attribute) -> Operand:
        return attributes.read(self.graph, self.evaluate(node.value), node.attr)

    def _named_argument(self, call: ast.Call, keyword: ast.keyword) -> Operand:
        """In max(counts, key=counts.get), no bound method has to be made."""
        graph, node = self.graph, keyword.value
        callee = getattr(call.func, "id", None) or getattr(call.func, "attr", None)
        if not (keyword.arg == "key" and callee in _RANKING and isinstance(node, ast.Attribute)
                and node.attr in _RANKS):
            return self.evaluate(node)

        owner, name = graph.copy(self.evaluate(node.value)), node.attr
        if not isinstance(owner, Register):
            return attributes.read(graph, owner, name)
        classes.look_up(graph, owner, name)
        return Inline(lambda arguments, keywords: graph.call(
            attributes.method(graph, owner, name), arguments, keywords),
            lambda: attributes.read(graph, owner, name))

    def _spread(self, node: ast.expr, stars: str, later: list[ast.expr]) -> Spread:
        """Its items are taken before the later arguments, which could change them."""
        graph, value = self.graph, self.evaluate(node)
        if isinstance(value, Items) or all(isinstance(each, (ast.Name, ast.Constant))
                                           for each in later):
            return Spread(value, stars)
        if stars == "**":
            return Spread(graph.operation("snapshot({0})", [value], lambda: graph.emit(
                "copy", graph.settle(value))), stars)
        return Spread(graph.primitive("[*{0}]", "list", graph.consume(value)), stars)

    def _arguments(self, node: ast.Call) -> tuple[list[Operand], Keywords]:
        later = [*node.args, *(keyword.value for keyword in node.keywords)]
        arguments: list[Operand] = []
        for each in node.args:
            later.pop(0)
            # Python spreads a lone one only as it calls.
            arguments.append(self._spread(each.value, "*", later if node.args[1:] else [])
                             if isinstance(each, ast.Starred) else self.evaluate(each))
        keywords: Keywords = {}
        for place, keyword in enumerate(node.keywords):
            if keyword.arg is None:
                arguments.append(self._spread(keyword.value, "**", later[place + 1:]))
            elif all(each.arg for each in node.keywords[place:]):
                keywords[keyword.arg] = self._named_argument(node, keyword)
            else:  # It has to keep its place before a **.
                entry = ast.Dict([ast.Constant(keyword.arg, lineno=keyword.lineno)],
                                 [keyword.value])
                arguments.append(Spread(self._dict(entry), "**"))
        return arguments, keywords

    def _call_method(self, node: ast.Call, method: ast.Attribute, into: Body | None) -> Operand:
        graph, inner = self.graph, method.value
        if (isinstance(inner, ast.Call) and len(inner.args) in (0, 2) and not inner.keywords
                and self._names(inner.func, super)):
            defining, this = map(self.evaluate, inner.args) if inner.args else map(
                self.read, ("__class__", self.function.value.__code__.co_varnames[0]))
            callee = classes.inherited(graph, defining, this, method.attr)
            return graph.call(callee, *self._arguments(node), into)
        if not isinstance(inner, ast.Call) or method.attr not in ("digest", "hexdigest"):
            owner = self.evaluate(inner)
        else:
            maker = self.evaluate(inner.func)
            arguments, keywords = self._arguments(inner)
            fused = hashing.chained(getattr(maker, "value", None), method.attr)
            if fused and not node.args and not node.keywords:
                return graph.call(Constant(fused), [maker, *arguments], keywords, into)
            owner = graph.call(maker, arguments, keywords)
        callee = attributes.method(graph, owner, method.attr)
        return graph.call(callee, *self._arguments_of_method(node, owner, method.attr), into)

    def _arguments_of_method(self, node: ast.Call, owner: Operand,
                             name: str) -> tuple[list[Operand], Keywords]:
        """Python looks the method up first, so a `try` meets that failure before an argument's."""
        graph, catch = self.graph, self.graph.context.catch
        if catch is None or not catch.is_written or not isinstance(owner, Register):
            return self._arguments(node)

        failed, done = Label(), Label()
        with graph.within(graph.context._replace(catch=catch._replace(label=failed)), graph.line):
            arguments = self._arguments(node)
        graph.jump(done)
        graph.place(failed)
        if graph.reachable:
            failure = graph.emit("catch")
            classes.look_up(graph, owner, name)
            graph.throw(failure)
        graph.place(done)
        return arguments

    def _call(self, node: ast.Call, into: Body | None = None) -> Operand:
        if isinstance(node.func, ast.Attribute):
            return self._call_method(node, node.func, into)
        return self.graph.call(self.evaluate(node.func), *self._arguments(node), into)
