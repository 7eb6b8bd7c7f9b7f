"""(a * b + c) % m as one operation, since in a hash function the product often passes 64 bits."""

import ast
from collections.abc import Callable
from typing import TypeGuard

from rddfs.compiler import operators
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import ZERO, Constant, Operand, Unsupported

_SMALL_MODULI = range(2**31 + 1)  # of which two remainders have a product that fits
_ARITHMETIC = (ast.Name, ast.Constant, ast.BinOp, ast.operator, ast.Load)


def _is(node: ast.expr, kind: type[ast.operator]) -> TypeGuard[ast.BinOp]:
    return isinstance(node, ast.BinOp) and isinstance(node.op, kind)


def lower(graph: Graph, node: ast.BinOp, evaluate: Callable[[ast.expr], Operand]) -> Operand | None:
    """None unless it has that form, with or without c."""
    product, term = (node.left.left, node.left.right) if _is(node.left, ast.Add) else (
        node.left, None)
    if not (_is(node, ast.Mod) and _is(product, ast.Mult)
            and all(isinstance(each, _ARITHMETIC) for part in (term or node.right, node.right)
                    for each in ast.walk(part))):
        return None
    factors = [graph.copy(graph.settle(evaluate(each))) for each in (product.left, product.right)]

    def at_once() -> Operand:
        """An attempt has no effects, so c and m may be evaluated early, and again."""
        addend, modulus = evaluate(term) if term else ZERO, evaluate(node.right)
        if isinstance(modulus, Constant) and (type(modulus.value) is not int
                                              or modulus.value in _SMALL_MODULI):
            raise Unsupported("the product is unlikely to overflow")
        return graph.emit("multiply_modulo", *factors, addend, modulus)

    def in_steps() -> Operand:
        total = operators.arithmetic(graph, ast.Mult, *factors)
        if term:
            total = operators.arithmetic(graph, ast.Add, total, evaluate(term))
        return operators.arithmetic(graph, ast.Mod, total, evaluate(node.right))

    return graph.guarded(at_once, lambda result: result, in_steps)
