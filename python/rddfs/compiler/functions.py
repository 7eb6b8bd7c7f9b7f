"""Works out what a callable is, and writes its code in the place of the call, or a call-out."""

import functools
import operator
from collections.abc import Sequence
from inspect import CO_VARARGS, CO_VARKEYWORDS, isgeneratorfunction
from types import (BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType,
                   MethodWrapperType, WrapperDescriptorType)
from typing import Any

from rddfs.capture import instances
from rddfs.compiler import (attributes, calls, classes, constants, consumers, library, methods,
                            operators, outside, source, spreads, stdlib)
from rddfs.compiler.flow import Label
from rddfs.compiler.graph import Attempt, Graph
from rddfs.compiler.operands import (Body, Constant, Inline, Items, Keywords, Lazy, Operand, Spread,
                                     Unsupported, describe)
from rddfs.compiler.safety import survey
from rddfs.compiler.safety.effects import Effects
from rddfs.compiler.statements import Statements, deliver
from rddfs.worker import callouts
from rddfs.worker.callouts import Candidates

_MOST_NESTED_CALLS = 24
_BOUND_BUILTINS = (BuiltinFunctionType, MethodWrapperType)
_ADDITIONS = (int.__add__, float.__add__, str.__add__)
_PLACEHOLDER = getattr(functools, "Placeholder", object())  # from Python 3.14


def _uses_up(callee: Any) -> bool:
    """Whether it is done with a generator that it is given by the time that it returns."""
    return (callouts.is_library(callee) and not hasattr(callee, "__next__")
            and not isgeneratorfunction(callee)
            and getattr(callee, "__module__", "") not in ("itertools", "functools"))


def _may_take(callee: Any, count: int) -> bool:
    if type(callee) is not FunctionType or callee.__code__.co_flags & (CO_VARARGS | CO_VARKEYWORDS):
        return True
    code = callee.__code__
    least = code.co_argcount - len(callee.__defaults__ or ())
    return least <= count <= code.co_argcount + code.co_kwonlyargcount


class Lowering(Graph):
    def __init__(self, effects: Effects, real_variables: set[str]) -> None:
        super().__init__(effects, real_variables)
        self._inlining: list[object] = []
        self._trying_candidates = False

    def call(self, function: Operand, arguments: Sequence[Operand],
             keywords: Keywords | None = None, into: Body | None = None) -> Operand:
        given, named = spreads.flatten(self, arguments), keywords or {}
        has_spreads = any(isinstance(each, Spread) for each in given)

        def by_python(reason: str) -> Operand:
            uses_up = isinstance(function, Constant) and _uses_up(function.value)
            return calls.by_python(self, "{0}", function, given, named, reason, uses_up)

        if isinstance(function, Inline) and (function.takes_spreads or not has_spreads):
            return deliver(self._nested(function, lambda: function.call(given, named)), into)
        if not isinstance(function, Constant):
            return deliver(self._call_unknown(self.settle(function), given, named), into)
        if getattr(function.value, "__name__", "") in library.REFUSED and callouts.is_library(
                function.value) and (function.value is not vars or not given):
            raise Unsupported(f"it calls {describe(function.value)}")
        if has_spreads:
            reason = f"it calls {describe(function.value)} with * or **"
            return deliver(spreads.call(self, function, given, named, lambda: by_python(reason)),
                           into)
        return self.unless_unsupported(functools.partial(self.inline, function, given, named, into),
                                       lambda reason: deliver(by_python(reason), into))

    def truths(self, value: Operand) -> list[Attempt]:
        return classes.truths(self, value)

    def _nested(self, callee: object, write: Any) -> Operand:
        if self._inlining.count(callee) > 1 or len(self._inlining) == _MOST_NESTED_CALLS:
            raise Unsupported("it is recursive")
        self._inlining.append(callee)
        try:
            result: Operand = write()
            return result
        finally:
            self._inlining.pop()

    def _call_unknown(self, function: Operand, arguments: Sequence[Operand],
                      keywords: Keywords) -> Operand:
        """It may be one of the functions in a table."""
        virtual = not all(hasattr(each, "is_bool") or isinstance(each, (Constant, Items))
                          for each in (*arguments, *keywords.values()))

        def by_python() -> Operand:
            return calls.by_python(self, "{0}", function, arguments, keywords,
                                   "which function it calls depends on the record")

        def among(number: Operand, first: int, last: int) -> Operand:
            if self.is_large:
                return by_python()
            if first == last:
                return self.call(callees[first], arguments, keywords)
            middle = (first + last) // 2

            def decide(yes: Label, no: Label) -> None:
                test = self.append("at_most", [number, Constant(middle)], None, None)
                test.other = self.reach(no)
                self.jump(yes)

            return self.choose(decide, lambda: self.settle(among(number, first, middle)),
                               lambda: self.settle(among(number, middle + 1, last)))

        count = len(arguments) + len(keywords)
        callees = [each for each in self.callees if _may_take(each.value, count)]
        if self._trying_candidates or virtual or not callees:
            return by_python()

        numbers = Constant(Candidates([each.reference or each.value for each in callees]))
        self._trying_candidates = True
        try:
            return self.guarded(lambda: self.emit("item", numbers, self.emit("address", function)),
                                lambda number: among(number, 0, len(callees) - 1), by_python)
        finally:
            self._trying_candidates = False

    def inline(self, function: Constant, arguments: Sequence[Operand], keywords: Keywords,
               into: Body | None = None) -> Operand:
        """Raises Unsupported where the whole call would be CPython's."""
        value = function.value
        known = type(value) in (type, FunctionType, BuiltinFunctionType)
        attempt = library.FUNCTIONS.get(value) if known else None
        name = f"{describe(value)}()"
        if known and value in consumers.CONSUMERS and arguments and isinstance(arguments[0], Lazy):
            return deliver(calls.apply(consumers.CONSUMERS[value], name, self, arguments, keywords),
                           into)
        if expansion := stdlib.expansion(value):
            expanded = self.unless_unsupported(functools.partial(
                calls.apply, expansion, name, self, [function, *map(self.copy, arguments)],
                {key: self.copy(each) for key, each in keywords.items()}), lambda _: function)
            if expanded is not function:
                return deliver(expanded, into)
        if known and value in library.EXPANSIONS:
            try:
                return deliver(self._expand(function, arguments, keywords), into)
            except Unsupported:
                if not stdlib.function(value) or keywords.get("key"):
                    raise
        if attempts := [attempt] if attempt else stdlib.function(value):
            return deliver(calls.attempted(self, "{0}", function, name, attempts, arguments,
                                           keywords), into)
        if type(value) is FunctionType:
            return self._inline_source(function, arguments, keywords, into)
        if type(value) is functools.partial:
            return self._call_partial(function, arguments, keywords, into)
        return deliver(self._call_other(function, arguments, keywords), into)

    def _expand(self, function: Constant, arguments: Sequence[Operand],
                keywords: Keywords) -> Operand:
        arguments = [self.copy(each) for each in arguments]
        keywords = {name: self.copy(each) for name, each in keywords.items()}
        result = calls.apply(library.EXPANSIONS[function.value], f"{describe(function.value)}()",
                             self, arguments, keywords)
        return self._with_real(result, function, arguments, keywords)

    def _with_real(self, result: Operand, function: Constant, arguments: Sequence[Operand],
                   keywords: Keywords) -> Operand:
        """An iterator that has not begun can be made for real by the call itself."""
        if isinstance(result, Lazy) and not result.resumes:
            result.make = lambda: calls.by_python(self, "{0}", function, arguments, keywords,
                                                  "it uses an iterator as a value")
        return result

    def _inline_source(self, function: Constant, arguments: Sequence[Operand], keywords: Keywords,
                       into: Body | None) -> Operand:
        value = function.value
        code = value.__code__
        if survey.is_installed(value) and code not in self.effects.installed:
            raise Unsupported(f"it calls {value.__module__}.{describe(value)}")

        defaults: Keywords = {}
        if value.__defaults__:
            given = outside.derive(self, function, getattr, "__defaults__")
            for place, name in enumerate(code.co_varnames[:code.co_argcount], -code.co_argcount):
                if -place <= len(given.value):
                    defaults[name] = outside.derive(self, given, operator.getitem, place)
        for name in value.__kwdefaults__ or ():
            named = outside.derive(self, function, getattr, "__kwdefaults__")
            defaults[name] = outside.derive(self, named, operator.getitem, name)

        tree, is_generator = source.tree_of(code), bool(code.co_flags & source.GENERATOR)
        if is_generator:
            arguments = [self.copy(each) for each in arguments]
            keywords = {name: self.copy(each) for name, each in keywords.items()}
        result = self._nested(code, lambda: Statements(self, function).call(
            tree, defaults, arguments, keywords, None if is_generator else into))
        if not is_generator:
            return result

        assert isinstance(result, Lazy)
        run = result.run
        result.run = lambda body: self._run_generator(code, run, body)
        return deliver(self._with_real(result, function, arguments, keywords), into)

    def _run_generator(self, code: object, run: Any, body: Body) -> None:
        """Its consumer is not within it, and may call it again."""
        def outside_it(item: Operand) -> None:
            inner, self._inlining = self._inlining, outer
            try:
                body(item)
            finally:
                self._inlining = inner

        outer = list(self._inlining)
        self._nested(code, lambda: run(outside_it))

    def _call_partial(self, function: Constant, arguments: Sequence[Operand], keywords: Keywords,
                      into: Body | None) -> Operand:
        inner, bound, named = (outside.derive(self, function, getattr, name)
                               for name in ("func", "args", "keywords"))
        rest = list(arguments)
        if sum(each is _PLACEHOLDER for each in bound.value) > len(rest):
            raise Unsupported("a partial is called with too few arguments")
        first = [rest.pop(0) if each is _PLACEHOLDER
                 else outside.derive(self, bound, operator.getitem, place)
                 for place, each in enumerate(bound.value)]
        fixed: Keywords = {name: outside.derive(self, named, operator.getitem, name)
                           for name in named.value}
        return self.call(inner, [*first, *rest], fixed | keywords, into)

    def _call_other(self, function: Constant, arguments: Sequence[Operand],
                    keywords: Keywords) -> Operand:
        value, kind = function.value, type(function.value)
        if isinstance(value, type):
            return classes.make(self, function, arguments, keywords)
        if kind is MethodType:
            return self._call_bound(function, arguments, keywords)
        if isinstance(value, _BOUND_BUILTINS) and methods.has_methods(value.__self__):
            return methods.call(self, outside.derive(self, function, getattr, "__self__"),
                                value.__name__, arguments, keywords)
        if arguments and (kind is MethodDescriptorType or (kind is WrapperDescriptorType
                                                           and value in _ADDITIONS)):
            return self._call_unbound(function, arguments, keywords)
        if kind in (operator.itemgetter, operator.attrgetter, operator.methodcaller):
            if len(arguments) == 1 and not keywords:
                return self._call_getter(value, self.settle(arguments[0]))
        if instances.kind_of(kind) == "r" and not hasattr(value, "__fields__") and not keywords:
            if len(value) == len(arguments) == len({*value}) and all(
                    type(each) is str and each.isidentifier() for each in value):
                return classes.make(self, Constant(kind), [], dict(zip(value, arguments)))
        if outside.is_plain_object(value) and type(getattr(kind, "__call__", None)) is FunctionType:
            return self.call(attributes.method(self, function, "__call__"), arguments, keywords)
        raise Unsupported(f"it calls {describe(value)}")

    def _call_bound(self, method: Constant, arguments: Sequence[Operand],
                    keywords: Keywords) -> Operand:
        owner = outside.derive(self, method, getattr, "__self__")
        if operators.is_accumulator(owner):
            return methods.call(self, owner, method.value.__name__, arguments, keywords)
        if instances.kind_of(owner.value) == "t" and method.value.__name__ == "_make":
            if len(arguments) == 1:
                return self.guarded(
                    lambda: self.unpack(arguments[0], len(owner.value._fields)),
                    lambda fields: self.call(owner, fields, keywords),
                    lambda: calls.by_python(self, "{0}", method, arguments, keywords,
                                            "it calls _make()"))
        return self.inline(outside.derive(self, method, getattr, "__func__"), [owner, *arguments],
                           keywords)

    def _call_unbound(self, function: Constant, arguments: Sequence[Operand],
                      keywords: Keywords) -> Operand:
        """As in str.split(line)."""
        method, receiver = function.value, self.settle(arguments[0])
        is_addition = method in _ADDITIONS

        def check() -> None:
            for operand in arguments if is_addition else [receiver]:
                self.check(self.has_type(operand, method.__objclass__.__name__))

        def natively(_: None) -> Operand:
            if is_addition:
                return self.call(Constant(operator.add), arguments, keywords)
            return methods.call(self, receiver, method.__name__, arguments[1:], keywords)

        return self.guarded(check, natively, lambda: calls.by_python(
            self, "{0}", function, [receiver, *arguments[1:]], keywords,
            f"it calls {describe(method)} on another type", is_fallback=True))

    def _call_getter(self, getter: Any, subject: Operand) -> Operand:
        maker, given = getter.__reduce__()
        if isinstance(getter, operator.methodcaller):
            name, *arguments = list(getattr(maker, "args", [])) + list(given)
            keywords = getattr(maker, "keywords", {})
            if not all(map(constants.is_plain, (*arguments, *keywords.values()))):
                raise Unsupported("a methodcaller holds objects")
            return self.call(attributes.method(self, subject, name), list(map(Constant, arguments)),
                             {key: Constant(value) for key, value in keywords.items()})
        if not all(map(constants.is_plain, given)):
            raise Unsupported("a getter holds objects")
        if isinstance(getter, operator.itemgetter):
            items = [operators.item(self, subject, Constant(key)) for key in given]
        elif all(name.isidentifier() for path in given for name in path.split(".")):
            items = [functools.reduce(functools.partial(attributes.read, self), path.split("."),
                                      subject)
                     for path in given]
        else:
            raise Unsupported("an attribute's name is not an identifier")
        return Items(*items) if len(items) > 1 else items[0]
