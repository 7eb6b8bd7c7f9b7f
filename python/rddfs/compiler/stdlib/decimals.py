"""Decimal, in the default context. Its operators need nothing here."""

import enum

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import NONE, ZERO, Constant, Operand, Unsupported, constant_of, is_none
from rddfs.compiler.stdlib.shorthand import Handler, unary


class _Rounding(enum.IntEnum):
    """enum rounding"""

    HALF_EVEN = 0
    HALF_UP = 1
    HALF_DOWN = 2
    DOWN = 3
    UP = 4
    FLOOR = 5
    CEILING = 6


_ROUNDINGS = {f"ROUND_{each.name}": each.value for each in _Rounding}


def _quantize(graph: Graph, number: Operand, /, exp: Operand, rounding: Operand = NONE) -> Operand:
    name = "ROUND_HALF_EVEN" if is_none(rounding) else constant_of(rounding, str, "a rounding")
    if name not in _ROUNDINGS:
        raise Unsupported(f"it rounds by {name}")
    return graph.emit("decimal_quantize", number, exp, Constant(_ROUNDINGS[name]))


FUNCTIONS: dict[str, Handler] = {
    "_decimal:Decimal": lambda graph, /, value=ZERO: graph.emit("decimal", value),
}

METHODS: dict[str, Handler] = {
    "quantize": _quantize,
    "normalize": unary("decimal_normalize"),
}

ATTRIBUTES: dict[str, Handler] = {}
