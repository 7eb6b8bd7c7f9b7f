"""Works out what a callable is, and writes its code in the place of the call."""

import functools
import operator
from collections.abc import Sequence
from types import (BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType,
                   MethodWrapperType, WrapperDescriptorType)
from typing import Any

from rddfs.compiler import library, methods, named, operators, outside, source, stdlib
from rddfs.compiler.graph import Graph, discard
from rddfs.compiler.operands import (Constant, Inline, Items, Keywords, Lazy, Operand, Unsupported,
                                     describe)
from rddfs.compiler.statements import Statements

_MOST_NESTED_CALLS = 16
_BOUND_BUILTINS = (BuiltinFunctionType, MethodWrapperType)
_ADDITIONS = (int.__add__, float.__add__, str.__add__)
_SHARED_METHODS = ("count", "index")  # str's, that other types have too


def _constants(keywords: dict[str, Any]) -> Keywords:
    return {name: Constant(value) for name, value in keywords.items()}


class Lowering(Graph):
    def __init__(self, arity: int) -> None:
        super().__init__(arity)
        self._depth = 0

    def lower(self, function: object) -> None:
        result = self.call(Constant(function), self.arguments)
        if isinstance(result, Lazy) and len(self.arguments) == 1:
            result.run(lambda item: discard(self.add("yield", item)))
            self.end("finish")
        else:
            self.end("return", result)

    def call(self, function: Operand, arguments: Sequence[Operand],
             keywords: Keywords | None = None) -> Operand:
        if not isinstance(function, (Constant, Inline)):
            raise Unsupported("which function it calls depends on the record")
        if self._depth == _MOST_NESTED_CALLS:
            raise Unsupported("it is recursive")
        self._depth += 1
        if isinstance(function, Inline):
            result = function.call(arguments, keywords or {})
        else:
            result = self._call_object(function.value, arguments, keywords or {})
        self._depth -= 1
        return result

    def _call_object(self, function: Any, arguments: Sequence[Operand],
                     keywords: Keywords) -> Operand:
        kind = type(function)
        if kind in (type, FunctionType, BuiltinFunctionType) and function in library.FUNCTIONS:
            return methods.apply(library.FUNCTIONS[function], f"{describe(function)}()", self,
                                 arguments, keywords)
        if handler := stdlib.function(function):
            return methods.apply(handler, f"{describe(function)}()", self, arguments, keywords)
        if kind is FunctionType:
            return self._inline(function, arguments, keywords)
        if named.is_tuple_class(function):
            return named.make_tuple(self, function, arguments, keywords)
        if named.is_row_class(function):
            return named.make_row(self, function, arguments, keywords)
        if kind is MethodType:
            return self._call_bound(function, arguments, keywords)
        if kind is WrapperDescriptorType and function in _ADDITIONS and not keywords:
            operands = [self.settle(each) for each in arguments]
            for operand in operands:
                self.insist(library.is_instance(self, operand, function.__objclass__))
            return self.call(Constant(operator.add), operands)
        if kind is functools.partial:
            return self.call(Constant(function.func), [*map(Constant, function.args), *arguments],
                             _constants(function.keywords) | keywords)
        if isinstance(function, _BOUND_BUILTINS) and methods.has_methods(function.__self__):
            return methods.call(self, Constant(function.__self__), function.__name__, arguments,
                                keywords)
        if kind is MethodDescriptorType and arguments:
            return self._call_unbound(function, arguments, keywords)
        if kind in (operator.itemgetter, operator.methodcaller) and len(arguments) == 1:
            if not keywords:
                return self._call_getter(function, self.settle(arguments[0]))
        if kind is not type and isinstance(getattr(kind, "__call__", None), FunctionType):
            return self.call(Constant(outside.attribute(function, "__call__")), arguments, keywords)
        raise Unsupported(f"it calls {describe(function)}")

    def _inline(self, function: FunctionType, arguments: Sequence[Operand],
                keywords: Keywords) -> Operand:
        code = function.__code__
        if outside.is_standard(function.__globals__):
            raise Unsupported(f"it calls {function.__module__}.{describe(function)}")
        defaults = dict(zip(reversed(code.co_varnames[:code.co_argcount]),
                            reversed(function.__defaults__ or ())))
        defaults.update(function.__kwdefaults__ or {})
        return Statements(self, function).call(source.tree_of(code), _constants(defaults),
                                               arguments, keywords)

    def _call_bound(self, method: Any, arguments: Sequence[Operand], keywords: Keywords) -> Operand:
        owner = method.__self__
        if named.is_tuple_class(owner) and method.__name__ == "_make" and len(arguments) == 1:
            fields = self.unpack(arguments[0], len(owner._fields))
            return self.call(Constant(owner), fields, keywords)
        return self.call(Constant(method.__func__), [Constant(owner), *arguments], keywords)

    def _call_unbound(self, method: MethodDescriptorType, arguments: Sequence[Operand],
                      keywords: Keywords) -> Operand:
        """As in str.split(line)."""
        receiver = self.settle(arguments[0])
        if method.__objclass__ is not str or method.__name__ in _SHARED_METHODS:
            self.insist(library.is_instance(self, receiver, method.__objclass__))
        return methods.call(self, receiver, method.__name__, arguments[1:], keywords)

    def _call_getter(self, getter: Any, subject: Operand) -> Operand:
        maker, given = getter.__reduce__()
        if isinstance(getter, operator.itemgetter):
            items = [operators.item(self, subject, Constant(key)) for key in given]
            return Items(*items) if len(items) > 1 else items[0]
        name, *arguments = list(getattr(maker, "args", [])) + list(given)
        return methods.call(self, subject, name, [Constant(each) for each in arguments],
                            _constants(getattr(maker, "keywords", {})))
