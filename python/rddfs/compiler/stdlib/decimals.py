"""Decimal, in the default context. Its operators need nothing here."""

from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import NONE, ZERO, Constant, Operand, Unsupported, constant_of, is_none
from rddfs.compiler.stdlib.shorthand import Handler, unary

# enum rounding
ROUNDINGS = ("ROUND_HALF_EVEN", "ROUND_HALF_UP", "ROUND_HALF_DOWN", "ROUND_DOWN", "ROUND_UP",
             "ROUND_FLOOR", "ROUND_CEILING")


def _quantize(graph: Graph, number: Operand, /, exp: Operand, rounding: Operand = NONE) -> Operand:
    name = ROUNDINGS[0] if is_none(rounding) else constant_of(rounding, str, "a rounding")
    if name not in ROUNDINGS:
        raise Unsupported(f"it rounds by {name}")
    return graph.emit("decimal_quantize", number, exp, Constant(ROUNDINGS.index(name)))


FUNCTIONS: dict[str, Handler] = {
    "_decimal:Decimal": lambda graph, /, value=ZERO: graph.emit("decimal", value),
}

METHODS: dict[str, Handler] = {
    "quantize": _quantize,
    "normalize": unary("decimal_normalize"),
}

ATTRIBUTES: dict[str, Handler] = {}
