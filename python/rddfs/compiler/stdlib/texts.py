"""os.path's functions of text, html, unicodedata, shlex, json.dumps, and str's rarer methods."""

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (FALSE, NONE, TRUE, Constant, Operand, Unsupported,
                                     constant_of)
from rddfs.compiler.stdlib.shorthand import Handler, unary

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
    "html:escape": _escape,
    "html:unescape": unary("html_unescape"),
    "unicodedata:normalize": _normalize,
    "json:dumps": _dumps,
    "shlex:split": unary("shell_split"),
}
METHODS: dict[str, Handler] = {
    **{name: unary(name) for name in ("swapcase", "isidentifier")},
    "expandtabs": lambda graph, text, /, tabsize=Constant(8): graph.emit(
        "expandtabs", text, tabsize),
}
ATTRIBUTES: dict[str, Handler] = {}
