"""Turns constant templates, for % and str.format, into what an f-string would be."""

import re
import string
from collections.abc import Sequence

from rddfs.compiler.graph import Graph, static_items
from rddfs.compiler.operands import Constant, Keywords, Operand, Unsupported

_PERCENT_FIELD = r"%([-+ 0]*)(\d*)(?:\.(\d+))?(.?)"
_CONVERSIONS = {"s": "str", "r": "repr"}


def field(graph: Graph, value: Operand, conversion: str | None, layout: Operand) -> Operand:
    if conversion == "a":
        value = graph.call_out("ascii({0})", [value])
    elif conversion:
        value = graph.primitive(_CONVERSIONS[conversion] + "({0})", _CONVERSIONS[conversion], value)
    if not (isinstance(layout, Constant) and layout.value == ""):
        return graph.primitive("format({0}, {1})", "format", value, layout)
    return value if conversion else graph.primitive("format({0})", "str", value)


def concatenate(graph: Graph, pieces: Sequence[Operand]) -> Operand:
    pieces = [each for each in pieces if not (isinstance(each, Constant) and each.value == "")]
    if len(pieces) > 1:
        text = "''.join([" + ", ".join(f"{{{place}}}" for place in range(len(pieces))) + "])"
        return graph.primitive(text, "concatenate", *pieces)
    return pieces[0] if pieces else Constant("")


def _percent_field(graph: Graph, found: re.Match[str], value: Operand) -> Operand:
    flags, width, precision, kind = found.groups()
    places = "" if precision is None else f".{precision}"
    if kind in ("s", "r"):
        layout = f"{'<' if '-' in flags else '>'}{width}{places}" if width or places else ""
        return field(graph, value, kind, Constant(layout))

    if kind in ("d", "i", "x", "X", "o") and not places:
        if kind in "di":
            value, kind = graph.emit("trunc", value), "d"
        else:
            value = graph.emit("number", value)
    elif kind in ("f", "F", "e", "E", "g", "G"):
        value = graph.emit("real", value)
    else:
        raise Unsupported(f"it formats with {found[0]}")
    sign = "+" if "+" in flags else " " * (" " in flags)
    start = f"<{sign}" if "-" in flags else sign + "0" * ("0" in flags)
    return field(graph, value, None, Constant(f"{start}{width}{places}{kind}"))


def percent(graph: Graph, template: str, given: Operand) -> Operand:
    found = list(re.finditer(_PERCENT_FIELD, template, re.ASCII | re.DOTALL))
    count = sum(each[0] != "%%" for each in found)
    values = static_items(given)
    if values is None or len(values) != count:
        values = graph.unpack(graph.emit("percent_arguments", given, Constant(count)), count)

    remaining = iter(values)
    pieces: list[Operand] = []
    written = 0
    for each in found:
        pieces.append(Constant(template[written:each.start()]))
        pieces.append(Constant("%") if each[0] == "%%"
                      else _percent_field(graph, each, next(remaining)))
        written = each.end()
    return concatenate(graph, [*pieces, Constant(template[written:])])


def braces(graph: Graph, template: str, arguments: Sequence[Operand],
           keywords: Keywords) -> Operand:
    refusal = Unsupported(f"it formats with {template!r}")
    try:
        parts = list(string.Formatter().parse(template))
    except ValueError:
        raise refusal from None
    names = [name for _, name, _, _ in parts if name is not None]
    if "" in names and any(map(str.isdigit, names)):
        raise refusal

    # Settled first, since a value may be used twice or not at all.
    values = {str(key): graph.settle(value)
              for key, value in (*enumerate(arguments), *keywords.items())}
    pieces: list[Operand] = []
    automatic = 0
    for text, name, layout, conversion in parts:
        pieces.append(Constant(text))
        if name is None:
            continue
        value = values.get(name or str(automatic))
        automatic += not name
        if value is None or "{" in (layout or "") or conversion not in (None, "r", "s"):
            raise refusal
        pieces.append(field(graph, value, conversion, Constant(layout)))
    return concatenate(graph, pieces)
