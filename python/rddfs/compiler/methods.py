"""Methods of str, list, dict, set, patterns and matches.

What a receiver is will be known only with the record, so a method's name alone picks the
primitives, which fail on a receiver of another type.
"""

import collections
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

from rddfs.compiler import calls, constants, operators, outside, patterns, stdlib, templates
from rddfs.compiler.calls import Handler, Primitive
from rddfs.compiler.graph import Attempt, Graph
from rddfs.compiler.operands import (FALSE, MISSING, NONE, TRUE, ZERO, Constant, Inline, Items,
                                     Keywords, Lazy, Operand, Register, Unsupported, constant_of,
                                     is_none)
from rddfs.worker import ranking

_ALL = Constant(-1)
_SPACE = Constant(" ")
_ASCII_SIZE = 128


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
            return (graph.test if name == "startswith" else graph.emit)(name, whole, part)
        return graph.emit(f"{name}_within", whole, part, start, end)

    return search


def _translate(graph: Graph, text: Operand, table: Operand, /) -> Operand:
    mapping = outside.contents(graph, table, (dict,))
    if not all(constants.is_plain(entry) for entry in mapping.items()):
        raise Unsupported("a translation table holds objects")
    for_ascii = tuple(mapping.get(code, code) for code in range(_ASCII_SIZE))
    return graph.emit("translate", text, Constant(constants.Table(dict(mapping))),
                      Constant(for_ascii))


def _format(graph: Graph, template: Operand, /, *arguments: Operand,
            **keywords: Operand) -> Operand:
    return templates.braces(graph, constant_of(template, str, "a template"), arguments, keywords)


def _group(graph: Graph, match: Operand, /, *keys: Operand) -> Operand:
    groups = [graph.emit("group", match, key) for key in keys or [ZERO]]
    return Items(*groups) if len(groups) > 1 else groups[0]


def _most_common(graph: Graph, counter: Operand, /, n: Operand = NONE) -> Operand:
    items = graph.emit("list", graph.emit("items", counter))
    ranked = graph.emit("sorted_by", items, graph.emit("counts", counter), TRUE)
    if is_none(n):
        return ranked
    graph.check(graph.test("at_most", ZERO, n))
    return graph.emit("slice", ranked, NONE, n, NONE)


def _replace_fields(graph: Graph, instance: Operand, /, **fields: Operand) -> Operand:
    return graph.emit("replace_fields", instance,
                      *(part for name, value in fields.items() for part in (Constant(name), value)))


_WITHOUT_ARGUMENTS = """lower upper casefold capitalize title isalpha isalnum isdecimal isdigit
    isnumeric isspace isprintable islower isupper istitle isascii keys values items copy""".split()
_WITH_ONE_ARGUMENT = """removeprefix removesuffix partition rpartition zfill
    isdisjoint issubset issuperset""".split()

METHODS: dict[str, Handler] = {
    **{name: Primitive(name) for name in _WITHOUT_ARGUMENTS},
    **{name: Primitive(name, 2) for name in _WITH_ONE_ARGUMENT},
    **{name: Primitive(name, 1, (NONE,)) for name in ("strip", "lstrip", "rstrip")},
    **{name: Primitive(name, 2, (NONE, NONE)) for name in ("find", "rfind", "rindex")},
    **{name: Primitive(name, 2, (_SPACE,)) for name in ("ljust", "rjust", "center")},
    **{name: _search(name) for name in ("index", "count", "startswith", "endswith")},
    **{name: Primitive(name, 2, consumes=1) for name in ("union", "intersection", "difference")},
    "split": _split,
    "rsplit": _split_from_right,
    "splitlines": Primitive("splitlines", 1, (FALSE,)),
    "replace": Primitive("replace", 3, (_ALL,)),
    "join": Primitive("join", 2, consumes=1),
    "translate": _translate,
    "format": _format,

    "get": Primitive("get", 2, (NONE,)),
    "__getitem__": Primitive("item", 2),
    "__contains__": lambda graph, whole, part, /: graph.test("contains", whole, part),
    "most_common": _most_common,

    "append": Primitive("append", 2, changes=True),
    "extend": Primitive("extend", 2, consumes=1, changes=True),
    "insert": Primitive("insert", 3, changes=True),
    "pop": Primitive("pop", 1, (MISSING, MISSING), changes=True),
    "clear": Primitive("clear", changes=True),
    "reverse": Primitive("reverse", changes=True),
    "update": Primitive("update", 2, consumes=1, changes=True),
    "setdefault": Primitive("setdefault", 2, (NONE,), changes=True),
    "add": Primitive("add_member", 2, changes=True),
    "discard": Primitive("discard", 2, changes=True),

    "_asdict": Primitive("tuple_as_dict"),
    "asDict": Primitive("row_as_dict"),
    "_replace": _replace_fields,

    "group": _group,
    **{name: Primitive(name, 1, (NONE,)) for name in ("groups", "groupdict")},
    **{name: Primitive(name, 1, (ZERO,)) for name in ("start", "end")},
    "span": lambda graph, match, key=ZERO, /: Items(
        graph.emit("start", match, key), graph.emit("end", match, key)),
}


# Sorting, which may call a function


def keys_of(graph: Graph, items: Operand, key: Operand) -> Operand:
    return graph.collect(graph.call(Constant(map), [key, items]))


def sort(graph: Graph, iterable: Operand, /, *, key: Operand = NONE,
         reverse: Operand = FALSE) -> Operand:
    """sorted()"""
    if is_none(key):
        return graph.primitive("sorted({0}, reverse={1})", "sorted", graph.consume(iterable),
                               reverse)
    if isinstance(key, Register):
        raise Unsupported("a sort's key may be None")
    items = graph.collect(iterable)
    return graph.primitive("sorted_by({0}, {1}, {2})", "sorted_by", items,
                           keys_of(graph, items, key), reverse)


def _sort_in_place(graph: Graph, items: Operand, otherwise: Callable[[], Operand], /, *,
                   key: Operand = NONE, reverse: Operand = FALSE) -> Operand:
    if isinstance(key, Register):
        raise Unsupported("a sort's key may be None")

    def check() -> None:
        graph.check(graph.has_type(items, "list"))
        graph.check(graph.has_type(reverse, "bool", "int"))

    def natively(_: None) -> Operand:
        if is_none(key):
            return graph.primitive("{0}.sort(reverse={1})", "sort", items, reverse, changes=True)
        # The key itself must be bound to no variable, since `otherwise` makes it real.
        rank = Inline(lambda arguments, _: graph.call(key, arguments))
        return graph.call(Constant(ranking.sort), [items, rank, reverse])

    return graph.guarded(check, natively, otherwise)


# Patterns


def compiled(graph: Graph, /, pattern: Operand, flags: Operand = ZERO) -> Operand:
    """re.compile()"""
    options = constant_of(flags, int, "a pattern's flag")
    if not isinstance(pattern, Constant):
        if options & re.DEBUG or not constants.is_plain(int(options)):
            raise Unsupported("a pattern has odd flags")
        source = graph.settle(pattern)
        return graph.operation("{0}({1}, {2})", [Constant(re.compile), source, flags],
                               lambda: graph.emit("regex_compile", source, Constant(int(options))))
    try:
        return Constant(re.compile(constant_of(pattern, (str, re.Pattern), "a pattern"), options))
    except (re.error, ValueError, OverflowError) as problem:
        raise Unsupported(f"a pattern is wrong: {problem}") from None


def _translated(graph: Graph, pattern: Operand, method: str = "search") -> Operand:
    if isinstance(pattern, Register):
        return graph.emit("regex_translate", pattern, Constant(method))
    return Constant(patterns.translate(constant_of(pattern, re.Pattern, "a pattern"), method))


def _matcher(method: str) -> Handler:
    def search(graph: Graph, pattern: Operand, /, string: Operand, pos: Operand = ZERO) -> Operand:
        translated = _translated(graph, pattern, method)
        if pos is ZERO:
            return graph.emit("regex_search", translated, string)
        return graph.emit("regex_search_from", translated, string, pos)

    return search


def _substitute(graph: Graph, pattern: Operand, /, repl: Operand, string: Operand,
                count: Operand = ZERO) -> Operand:
    pieces: list[Operand]
    if isinstance(pattern, Constant) and isinstance(repl, Constant) and type(repl.value) is str:
        pieces = [Constant(piece) for piece in patterns.replacement(pattern.value, repl.value)]
    else:
        pieces = [graph.emit("plain_replacement", repl)]
    return graph.emit("regex_sub", _translated(graph, pattern), string, count, *pieces)


PATTERN_METHODS: dict[str, Handler] = {
    **{method: _matcher(method) for method in ("search", "match", "fullmatch")},
    "findall": lambda graph, pattern, /, string: graph.emit(
        "regex_findall", _translated(graph, pattern), string),
    "split": lambda graph, pattern, /, string, maxsplit=ZERO: graph.emit(
        "regex_split", _translated(graph, pattern), string, maxsplit),
    "sub": _substitute,
}


def _find_each(graph: Graph, pattern: Operand, /, string: Operand, pos: Operand = ZERO) -> Operand:
    text, start = graph.settle(string), graph.settle(pos)
    return graph.iterator_at(graph.operation(
        "{0}.finditer({1}, {2})", [pattern, text, start],
        lambda: graph.emit("regex_finditer", _translated(graph, pattern), text, start)))


def _substitute_by_function(graph: Graph, pattern: Operand, otherwise: Callable[[], Operand], /,
                            repl: Operand, string: Operand) -> Operand:
    text = graph.settle(string)

    def replace(matches: Operand) -> Operand:
        parts, last = graph.emit("build_list"), Register()
        graph.move(last, NONE)

        def put(part: Operand) -> None:
            graph.primitive("{0}.append({1})", "append", parts, part)

        def take(match: Operand) -> None:
            put(graph.certainly("regex_between", text, last, match))
            graph.move(last, match)
            new = graph.settle(graph.call(repl, [match]))
            put(graph.choose(functools.partial(graph.branch, graph.test("is_none", new)),
                             lambda: Constant(""), lambda: new))

        graph.loop(matches, take)
        put(graph.certainly("regex_between", text, last, NONE))
        return graph.primitive("{0}.join({1})", "join", Constant(""), parts)

    return graph.guarded(lambda: graph.emit("regex_matches", _translated(graph, pattern), text),
                         replace, otherwise)


def _is_pattern(operand: Operand) -> bool:
    return isinstance(operand, Constant) and isinstance(operand.value, re.Pattern)


def _as_candidate(handler: Handler, pattern: Constant) -> Handler:
    """For a receiver that may be one of the patterns in a table."""
    def checked(graph: Graph, receiver: Operand, /, *arguments: Operand,
                **keywords: Operand) -> Operand:
        graph.check(graph.emit("identical", receiver, pattern))
        return calls.apply(handler, "a pattern's method", graph, [pattern, *arguments], keywords)

    return checked


def has_methods(value: Any) -> bool:
    """Whether a constant's attributes are the methods here, and not whatever it holds."""
    return type(value) in (str, bytes, tuple, list, dict, set, frozenset, re.Pattern,
                           collections.Counter, collections.OrderedDict, collections.defaultdict)


def _handlers(graph: Graph, receiver: Operand, name: str) -> list[Handler]:
    on_pattern = PATTERN_METHODS.get(name)
    if _is_pattern(receiver):
        return [on_pattern] if on_pattern else []
    if operators.is_accumulator(receiver):
        return [Primitive("accumulate", 2)] if name == "add" else []
    handlers = [*([METHODS[name]] if name in METHODS else []), *stdlib.methods(name)]
    if on_pattern and isinstance(receiver, Register):
        handlers += [_as_candidate(on_pattern, each) for each in graph.candidates
                     if _is_pattern(each)]
        if name != "split" or "compile" in graph.effects.names:  # That one is mostly a str's.
            handlers.append(on_pattern)
    if name == "add" and "accumulator" in graph.effects.names:
        handlers.append(Primitive("accumulate", 2))
    return handlers


def _update_by_keywords(graph: Graph, receiver: Operand, keywords: Keywords,
                        by_python: Attempt) -> Operand:
    def of_dict(_: None) -> Operand:
        for key, value in keywords.items():
            operators.set_item(graph, receiver, Constant(key), value)
        return NONE

    return graph.guarded(lambda: graph.check(graph.has_type(receiver, "dict")), of_dict, by_python)


def call(graph: Graph, receiver: Operand, name: str, arguments: Sequence[Operand],
         keywords: Keywords,
         wrap: Callable[[Attempt], Attempt] = lambda attempt: attempt) -> Operand:
    def by_python() -> Operand:
        return calls.by_python(graph, f"{{0}}.{name}", receiver, arguments, keywords,
                               f"it calls the method {name}()", name in ("sort", "sub"))

    if name in operators.FILLED_BY and len(arguments) == 1 and not keywords:
        if isinstance(arguments[0], Lazy) and not graph.on_failure:
            return operators.fill(graph, receiver, name, arguments[0],
                                  lambda items: calls.by_python(
                                      graph, f"{{0}}.{name}", receiver, [items], {},
                                      f"it calls {name}() on another type", is_fallback=True), NONE)

    if name == "update" and keywords and not arguments and all(map(str.isidentifier, keywords)):
        keywords = {key: graph.copy(graph.settle(value)) for key, value in keywords.items()}
        return _update_by_keywords(graph, receiver, keywords, by_python)

    replacement = [*arguments, keywords.get("repl")][0]
    is_function = isinstance(replacement, Inline) or callable(getattr(replacement, "value", None))
    may_be_pattern = _is_pattern(receiver) or isinstance(receiver, Register)
    expansion: tuple[Handler, list[Any]] | None = None
    if name == "sort" and not isinstance(receiver, Constant):
        expansion = _sort_in_place, [by_python]
    elif name == "sub" and may_be_pattern and is_function:
        expansion = _substitute_by_function, [by_python]
    elif name == "finditer" and _is_pattern(receiver):
        expansion = _find_each, []
    if expansion:
        handler, extra = expansion
        return graph.unless_unsupported(
            lambda: calls.apply(handler, f"{name}()", graph, [receiver, *extra, *arguments],
                                keywords),
            lambda _: by_python())

    handlers = _handlers(graph, receiver, name)
    if not handlers:
        return by_python()
    return calls.attempted(graph, f"{{0}}.{name}", receiver, f"{name}()", handlers, arguments,
                           keywords, receives=True, wrap=wrap)
