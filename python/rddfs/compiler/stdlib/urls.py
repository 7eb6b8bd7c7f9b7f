"""urllib.parse"""

import sys

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import FALSE, Constant, Operand
from rddfs.compiler.stdlib.shorthand import Handler, over_items, unary


def _parse(graph: Graph, /, url: Operand) -> Operand:
    return graph.emit("urlparse", url, Constant(tuple(sys.modules["urllib.parse"].uses_params)))


def _parse_query(name: str) -> Handler:
    return lambda graph, /, qs, keep_blank_values=FALSE, *, separator=Constant("&"): graph.emit(
        name, qs, keep_blank_values, separator)


def _quote(name: str, usually_safe: str) -> Handler:
    return lambda graph, /, string, safe=Constant(usually_safe): graph.emit(name, string, safe)


FUNCTIONS: dict[str, Handler] = {
    "urllib.parse:urlparse": _parse,
    **{f"urllib.parse:{name}": unary(name) for name in ("urlsplit", "unquote", "unquote_plus")},
    **{f"urllib.parse:{name}": _parse_query(name) for name in ("parse_qs", "parse_qsl")},
    **{f"urllib.parse:{name}": over_items(name) for name in ("urlunsplit", "urlunparse")},
    "urllib.parse:urljoin": lambda graph, /, base, url: graph.emit("urljoin", base, url),
    "urllib.parse:urlencode": lambda graph, /, query, doseq=FALSE: graph.emit(
        "urlencode", query, doseq),
    "urllib.parse:quote": _quote("quote", "/"),
    "urllib.parse:quote_plus": _quote("quote_plus", ""),
}
METHODS: dict[str, Handler] = {"geturl": unary("geturl")}
ATTRIBUTES: dict[str, Handler] = {name: unary(f"url_{name}") for name in ("hostname", "port")}
