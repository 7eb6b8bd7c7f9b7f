"""Lowers `match`. A pattern's names are bound only once all of it has matched."""

import ast
from typing import TYPE_CHECKING

from rddfs.compiler import classes, operators, outside
from rddfs.compiler.expressions import refuse
from rddfs.compiler.flow import Label
from rddfs.compiler.operands import (NONE, Constant, Items, Keywords, Operand, Register,
                                     Unsupported, constant_of)

if TYPE_CHECKING:
    from rddfs.compiler.statements import Statements

_MATCHING_THEMSELVES = (bool, bytearray, bytes, dict, float, frozenset, int, list, set, str, tuple)


class _Case:
    """A method `_x` takes the pattern ast.MatchX, and goes on only if the subject matches it."""

    def __init__(self, frame: "Statements", failed: Label) -> None:
        self.frame = frame
        self.graph = frame.graph
        self.failed = failed
        self.bound: Keywords = {}

    def match(self, pattern: ast.AST, subject: Operand) -> None:
        method = getattr(self, "_" + type(pattern).__name__.removeprefix("Match").lower(), None)
        if method is None:
            raise refuse(pattern)
        method(pattern, subject)

    def _require(self, kind: type[ast.cmpop], left: Operand, right: Operand) -> None:
        self.graph.require_true(self.failed, operators.compare(self.graph, kind, left, right, True))

    def _require_type(self, test: str, subject: Operand, *names: str) -> None:
        graph = self.graph
        graph.require_true(self.failed, graph.operation(
            f"{test}({{0}})", [subject], lambda: graph.has_type(subject, *names), is_bool=True))

    def _value(self, pattern: ast.MatchValue, subject: Operand) -> None:
        self._require(ast.Eq, subject, self.frame.evaluate(pattern.value))

    def _singleton(self, pattern: ast.MatchSingleton, subject: Operand) -> None:
        self._require(ast.Is, subject, Constant(pattern.value))

    def _as(self, pattern: ast.MatchAs, subject: Operand) -> None:
        if pattern.pattern:
            self.match(pattern.pattern, subject)
        if pattern.name:
            self.bound[pattern.name] = subject

    def _or(self, pattern: ast.MatchOr, subject: Operand) -> None:
        graph, matched = self.graph, Label()
        common: dict[str, Register] = {}
        for each in pattern.patterns:
            alternative = _Case(self.frame, Label())
            alternative.match(each, subject)
            for name, value in alternative.bound.items():
                graph.move(common.setdefault(name, Register()), value)
            graph.jump(matched)
            graph.place(alternative.failed)
        graph.jump(self.failed)
        graph.place(matched)
        self.bound |= common

    def _sequence(self, pattern: ast.MatchSequence, subject: Operand) -> None:
        graph, parts = self.graph, pattern.patterns
        star = next((each for each in parts if isinstance(each, ast.MatchStar)), None)
        self._require_type("is_sequence", subject, "list", "tuple")
        size = graph.primitive("len({0})", "len", subject)
        self._require(ast.GtE if star else ast.Eq, size, Constant(len(parts) - bool(star)))
        if star is None:
            for part, item in zip(parts, graph.unpack(subject, len(parts))):
                self.match(part, item)
            return

        before = parts.index(star)
        items = graph.collect(subject) if star.name else subject
        for place, part in enumerate(parts):
            from_end = Constant(len(parts) - place)
            if part is not star:
                index = (Constant(place) if place < before
                         else operators.arithmetic(graph, ast.Sub, size, from_end))
                self.match(part, operators.item(graph, items, index))
            elif star.name:
                self.bound[star.name] = graph.primitive(
                    "{0}[{1}:{2}:{3}]", "slice", items, Constant(before),
                    Constant(before + 1 - len(parts) or None), NONE)

    def _mapping(self, pattern: ast.MatchMapping, subject: Operand) -> None:
        graph = self.graph
        if not all(isinstance(each, ast.Constant) for each in pattern.keys):
            raise refuse(pattern)
        keys = list(map(self.frame.evaluate, pattern.keys))
        self._require_type("is_mapping", subject, "dict", "Counter", "defaultdict")

        def look_up(key: Operand) -> Operand:
            return graph.choose(
                lambda yes, no: graph.branch(graph.test("contains", subject, key), yes, no),
                lambda: graph.settle(Items(graph.emit("item", subject, key))), lambda: NONE)

        values = [self._found(graph.operation("entry_of({0}, {1})", [subject, key],
                                              lambda: look_up(key))) for key in keys]
        for part, value in zip(pattern.patterns, values):
            self.match(part, value)
        if pattern.rest:
            rest = self.bound[pattern.rest] = graph.primitive("{{}}", "build_dict")
            graph.primitive("{0}.update({1})", "merge", rest, subject)
            for key in keys:
                graph.primitive("{0}.pop({1}, {2})", "pop", rest, key, NONE)

    def _found(self, found: Operand) -> Operand:
        """Of a tuple of one item, or None."""
        self._require(ast.IsNot, found, NONE)
        return self.graph.known_item(found, 0)

    def _class(self, pattern: ast.MatchClass, subject: Operand) -> None:
        graph, cls = self.graph, self.frame.evaluate(pattern.cls)
        kind = constant_of(cls, type, "the class of a pattern")
        assert isinstance(cls, Constant)
        parts, names = [*pattern.patterns, *pattern.kwd_patterns], list(pattern.kwd_attrs)
        matches_itself = kind in _MATCHING_THEMSELVES and len(pattern.patterns) == 1
        if pattern.patterns and not matches_itself:
            listed = outside.attribute(graph, cls, "__match_args__")
            names[:0] = constant_of(listed or NONE, tuple, "__match_args__")[:len(pattern.patterns)]
        if len({*names}) + matches_itself != len(parts) or {*map(type, names)} - {str}:
            raise Unsupported("a class's pattern does not fit it")

        graph.require_true(self.failed, classes.is_instance(graph, subject, cls))
        values = [self._found(graph.operation(
            "attribute_of({0}, {1})", [subject, Constant(name)],
            lambda: graph.settle(Items(graph.emit("field", subject, Constant(name))))))
            for name in names]
        for part, value in zip(parts, [subject] * matches_itself + values):
            self.match(part, value)


def lower_match(frame: "Statements", node: ast.Match) -> None:
    graph, done = frame.graph, Label()
    subject = graph.copy(graph.settle(frame.evaluate(node.subject)))
    for each in node.cases:
        if not graph.reachable:
            break
        graph.line = each.pattern.lineno
        case = _Case(frame, Label())
        case.match(each.pattern, subject)
        for name, value in case.bound.items():
            frame.write(name, value)
        if each.guard:
            frame.require(case.failed, each.guard)
        frame.run(each.body)
        graph.jump(done)
        graph.place(case.failed)
    graph.place(done)
