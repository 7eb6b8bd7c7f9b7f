"""os.path, fnmatch, html, unicodedata, shlex, json.dumps, and the rarer methods of str."""

import sys

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, NONE, TRUE, Constant, Operand, Unsupported,
                                     constant_of)
from rddfs.compiler.stdlib.shorthand import Handler, of_two, unary

_ASCII_SIZE = 128
_MARKUP = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"))
_QUOTES = (('"', "&quot;"), ("'", "&#x27;"))


def _escape(graph: Graph, /, s: Operand, quote: Operand = TRUE) -> Operand:
    for old, new in _MARKUP + (_QUOTES if constant_of(quote, bool, "quote") else ()):
        s = graph.emit("replace", s, Constant(old), Constant(new), Constant(-1))
    return s


def _normalize(graph: Graph, form: Operand, text: Operand, /) -> Operand:
    if constant_of(form, str, "a normal form") not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise Unsupported("it names no normal form")
    return graph.emit("only_ascii", text)


def _of_character(name: str) -> Handler:
    def look_up(graph: Graph, character: Operand, /) -> Operand:
        function = getattr(sys.modules["unicodedata"], name)
        answers = tuple(function(chr(code)) for code in range(_ASCII_SIZE))
        return graph.emit("look_up_ascii", character, Constant(answers))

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
    "unicodedata:normalize": _normalize,
    **{f"unicodedata:{name}": _of_character(name) for name in ("category", "combining")},
    "json:dumps": _dumps,
    "shlex:split": unary("shell_split"),
}
METHODS: dict[str, Handler] = {
    **{name: unary(name) for name in ("swapcase", "isidentifier")},
    "expandtabs": lambda graph, text, /, tabsize=Constant(8): graph.emit(
        "expandtabs", text, tabsize),
}
ATTRIBUTES: dict[str, Handler] = {name: unary(name) for name in ("lastindex", "lastgroup")}
