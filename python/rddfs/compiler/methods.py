"""Methods of str, list, dict, set, patterns and matches.

What a receiver is will be known only with the record, so a method's name alone picks the
primitive, which bails out on a receiver of another type.
"""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from rddfs.compiler import operators, patterns, stdlib, templates
from rddfs.compiler.graph import Graph, as_set
from rddfs.compiler.operands import (FALSE, MISSING, NONE, ZERO, Constant, Items, Keywords, Operand,
                                     Unsupported, constant_of, is_none)

Handler = Callable[..., Any]  # gives an Operand

_ALL = Constant(-1)
_SPACE = Constant(" ")
_ASCII_SIZE = 128

_signature = functools.cache(inspect.signature)


class Primitive:
    """A call that is one instruction, with its positional arguments as they come."""

    def __init__(self, name: str, required: int = 1, defaults: tuple[Operand, ...] = (), *,
                 consumes: int | None = None, changes: bool = False) -> None:
        self.name = name
        self.required = required
        self.defaults = defaults
        self.consumes = consumes  # which argument is an iterable that it uses up
        self.changes = changes

    def __call__(self, graph: Graph, /, *arguments: Operand) -> Operand:
        optional = len(arguments) - self.required
        if not 0 <= optional <= len(self.defaults):
            raise Unsupported(f"it calls {self.name} with {len(arguments)} arguments")
        operands = [graph.consume(each) if place == self.consumes else each
                    for place, each in enumerate((*arguments, *self.defaults[optional:]))]
        if self.changes:
            return graph.change(self.name, *operands)
        return graph.emit(self.name, *operands)


def apply(handler: Handler, name: str, graph: Graph, arguments: Sequence[Operand],
          keywords: Keywords) -> Operand:
    """A handler has the signature of the function that it stands for, after the graph."""
    try:
        if keywords or not isinstance(handler, Primitive):
            _signature(handler).bind(graph, *arguments, **keywords)
    except TypeError as problem:
        raise Unsupported(f"it calls {name} with other arguments: {problem}") from None
    result: Operand = handler(graph, *arguments, **keywords)
    return result


def _split(graph: Graph, text: Operand, /, sep: Operand = NONE,
           maxsplit: Operand = _ALL) -> Operand:
    if maxsplit is _ALL:
        return graph.emit("split_all", text, sep)
    return graph.emit("split", text, sep, maxsplit)


def _split_from_right(graph: Graph, text: Operand, /, sep: Operand = NONE,
                      maxsplit: Operand = _ALL) -> Operand:
    return graph.emit("rsplit", text, sep, maxsplit)


def _search(name: str) -> Handler:
    def search(graph: Graph, whole: Operand, part: Operand, start: Operand | None = None,
               end: Operand = NONE, /) -> Operand:
        if start is None:
            return graph.emit(name, whole, part)
        return graph.emit(f"{name}_within", whole, part, start, end)

    return search


def _translate(graph: Graph, text: Operand, table: Operand, /) -> Operand:
    mapping = constant_of(table, dict, "a translation table")
    for_ascii = tuple(mapping.get(code, code) for code in range(_ASCII_SIZE))
    return graph.emit("translate", text, table, Constant(for_ascii))


def _format(graph: Graph, template: Operand, /, *arguments: Operand,
            **keywords: Operand) -> Operand:
    graph.settle(template)
    return templates.braces(graph, constant_of(template, str, "a template"), arguments, keywords)


def _group(graph: Graph, match: Operand, /, *keys: Operand) -> Operand:
    groups = [graph.emit("group", match, key) for key in keys or [ZERO]]
    return Items(*groups) if len(groups) > 1 else groups[0]


def sort(graph: Graph, iterable: Operand, /, *, key: Operand = NONE,
         reverse: Operand = FALSE) -> Operand:
    """sorted()"""
    if is_none(key):
        return graph.emit("sorted", graph.consume(iterable), reverse)
    items = graph.collect(iterable)
    keys = graph.collect(graph.call(Constant(map), [key, items]))
    return graph.emit("sorted_by", items, keys, reverse)


def _sort_in_place(graph: Graph, items: Operand, /, *, key: Operand = NONE,
                   reverse: Operand = FALSE) -> Operand:
    return graph.change("replace_items", items, sort(graph, items, key=key, reverse=reverse))


def _combine(name: str) -> Handler:
    return lambda graph, left, right, /: as_set(graph.emit(name, left, graph.consume(right)))


_WITHOUT_ARGUMENTS = """lower upper casefold capitalize title isalpha isalnum isdecimal isdigit
    isnumeric isspace isprintable islower isupper istitle isascii keys values items copy""".split()
_WITH_ONE_ARGUMENT = "endswith removeprefix removesuffix partition rpartition zfill".split()

METHODS: dict[str, Handler] = {
    **{name: Primitive(name) for name in _WITHOUT_ARGUMENTS},
    **{name: Primitive(name, 2) for name in _WITH_ONE_ARGUMENT},
    **{name: Primitive(name, 1, (NONE,)) for name in ("strip", "lstrip", "rstrip")},
    **{name: Primitive(name, 2, (NONE, NONE)) for name in ("find", "rfind", "rindex")},
    **{name: Primitive(name, 2, (_SPACE,)) for name in ("ljust", "rjust", "center")},
    **{name: _search(name) for name in ("index", "count")},
    **{name: _combine(name) for name in ("union", "intersection", "difference")},
    "split": _split,
    "rsplit": _split_from_right,
    "splitlines": Primitive("splitlines", 1, (FALSE,)),
    "startswith": lambda graph, text, prefix, /: graph.test("startswith", text, prefix),
    "replace": Primitive("replace", 3, (_ALL,)),
    "join": Primitive("join", 2, consumes=1),
    "translate": _translate,
    "format": _format,

    "get": lambda graph, table, key, default=NONE, /: graph.emit(
        "get", operators.table(table), key, default),
    "__getitem__": lambda graph, whole, key, /: operators.item(graph, whole, key),
    "__contains__": lambda graph, whole, part, /: operators.contains(graph, whole, part),

    "append": Primitive("append", 2, changes=True),
    "extend": Primitive("extend", 2, consumes=1, changes=True),
    "insert": Primitive("insert", 3, changes=True),
    "pop": Primitive("pop", 1, (MISSING, MISSING), changes=True),
    "reverse": Primitive("reverse", changes=True),
    "sort": _sort_in_place,
    "update": Primitive("update", 2, consumes=1, changes=True),
    "setdefault": Primitive("setdefault", 2, (NONE,), changes=True),
    "add": Primitive("add_member", 2, changes=True),
    "discard": Primitive("discard", 2, changes=True),

    "group": _group,
    **{name: Primitive(name, 1, (NONE,)) for name in ("groups", "groupdict")},
    **{name: Primitive(name, 1, (ZERO,)) for name in ("start", "end")},
    "span": lambda graph, match, key=ZERO, /: Items(
        graph.emit("start", match, key), graph.emit("end", match, key)),
}


def _translated(pattern: Operand, method: str = "search") -> Operand:
    return Constant(patterns.translate(constant_of(pattern, re.Pattern, "a pattern"), method))


def _matcher(method: str) -> Handler:
    return lambda graph, pattern, /, string: graph.emit(
        "regex_search", _translated(pattern, method), string)


def _substitute(graph: Graph, pattern: Constant, /, repl: Operand, string: Operand,
                count: Operand = ZERO) -> Operand:
    pieces: list[Operand]
    if isinstance(repl, Constant) and type(repl.value) is str:
        pieces = [Constant(piece) for piece in patterns.replacement(pattern.value, repl.value)]
    else:
        pieces = [graph.emit("plain_replacement", repl)]
    return graph.emit("regex_sub", _translated(pattern), string, count, *pieces)


PATTERN_METHODS: dict[str, Handler] = {
    **{method: _matcher(method) for method in ("search", "match", "fullmatch")},
    "findall": lambda graph, pattern, /, string: graph.emit(
        "regex_findall", _translated(pattern), string),
    "finditer": lambda graph, pattern, /, string: graph.emit(
        "iterator", graph.emit("regex_finditer", _translated(pattern), string)),
    "split": lambda graph, pattern, /, string, maxsplit=ZERO: graph.emit(
        "regex_split", _translated(pattern), string, maxsplit),
    "sub": _substitute,
}


def _is_pattern(operand: Operand) -> bool:
    return isinstance(operand, Constant) and isinstance(operand.value, re.Pattern)


def has_methods(value: Any) -> bool:
    """Whether a constant's attributes are the methods here, and not whatever it holds."""
    return type(value) in (str, bytes, tuple, list, dict, set, frozenset, re.Pattern,
                           *operators.SUBCLASS_TABLES)


def call(graph: Graph, receiver: Operand, name: str, arguments: Sequence[Operand],
         keywords: Keywords) -> Operand:
    handler = (PATTERN_METHODS if _is_pattern(receiver) else METHODS).get(name)
    has_bytes = any(isinstance(each, Constant) and type(each.value) is bytes
                    for each in (receiver, *arguments))
    for other in stdlib.methods(name):
        borrowed = other is stdlib.binary.METHODS.get(name)
        if handler is None or (has_bytes and name not in ("index", "count") if borrowed
                               else keywords):
            handler = other
    if handler is None:
        raise Unsupported(f"it calls the method {name}()")
    if isinstance(receiver, Constant) and name in ("keys", "values", "items"):
        if type(receiver.value) is dict and not graph.is_data(receiver) and not arguments:
            return Constant(tuple(getattr(receiver.value, name)()))  # to be unrolled
    return apply(handler, f"{name}()", graph, [receiver, *arguments], keywords)
