"""os.path, fnmatch, html, unicodedata, shlex, json.dumps, and the rarer methods of str."""

import re

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, MISSING, NONE, TRUE, Constant, Operand, Unsupported,
                                     constant_of)
from rddfs.compiler.stdlib.shorthand import Handler, of_two, unary
from rddfs.worker.unicode import Property

_OPTIONAL = (Property.NAME, Property.DECIMAL, Property.DIGIT, Property.NUMERIC)
_MARKUP = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"))
_QUOTES = (('"', "&quot;"), ("'", "&#x27;"))


def _escape(graph: Graph, /, s: Operand, quote: Operand = TRUE) -> Operand:
    for old, new in _MARKUP + (_QUOTES if constant_of(quote, bool, "quote") else ()):
        s = graph.emit("replace", s, Constant(old), Constant(new), Constant(-1))
    return s


def _escape_pattern(graph: Graph, /, pattern: Operand) -> Operand:
    if isinstance(pattern, Constant) and type(pattern.value) is str:
        return Constant(re.escape(pattern.value))
    return graph.emit("regex_escape", pattern)


def _of_character(asked: Property) -> Handler:
    def look_up(graph: Graph, character: Operand, default: Operand = MISSING, /) -> Operand:
        if default is not MISSING and asked not in _OPTIONAL:
            raise Unsupported("it gives a default for what every character has")
        return graph.emit("character_property", character, Constant(asked.value), default)

    return look_up


def _dumps(graph: Graph, /, obj: Operand, *, ensure_ascii: Operand = TRUE,
           separators: Operand = Constant((", ", ": ")), sort_keys: Operand = FALSE,
           default: Operand = NONE) -> Operand:
    """The primitive fails on all that `default` would be called for."""
    name = "json_dumps_sorted" if constant_of(sort_keys, bool, "sort_keys") else "json_dumps"
    return graph.emit(name, obj, ensure_ascii, *graph.unpack(separators, 2))


FUNCTIONS: dict[str, Handler] = {
    **{f"posixpath:{name}": unary(f"path_{name}")
       for name in ("basename", "dirname", "split", "splitext", "normpath")},
    "posixpath:join": lambda graph, first, /, *others: graph.emit("path_join", first, *others),
    **{f"fnmatch:{name}": of_two("fnmatch") for name in ("fnmatch", "fnmatchcase")},
    "html:escape": _escape,
    "html:unescape": unary("html_unescape"),
    "unicodedata:normalize": of_two("normalize_text"),
    "unicodedata:is_normalized": lambda graph, form, text, /: graph.test(
        "equal", graph.emit("normalize_text", form, text), text),
    **{f"unicodedata:{each.name.lower()}": _of_character(each) for each in Property},
    "re:escape": _escape_pattern,
    "json:dumps": _dumps,
    "shlex:split": unary("shell_split"),
}
METHODS: dict[str, Handler] = {
    **{name: unary(name) for name in ("swapcase", "isidentifier")},
    "expandtabs": lambda graph, text, /, tabsize=Constant(8): graph.emit(
        "expandtabs", text, tabsize),
}
ATTRIBUTES: dict[str, Handler] = {name: unary(name) for name in ("lastindex", "lastgroup")}
