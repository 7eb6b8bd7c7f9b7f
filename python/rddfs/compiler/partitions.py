"""Tells whether a function of a whole partition treats each record on its own."""

import ast
from inspect import isgeneratorfunction
from types import FunctionType

from rddfs.compiler import source
from rddfs.compiler.frames import own_nodes
from rddfs.compiler.statements import body_of


def _mentions(roots: list[ast.stmt]) -> list[str]:
    return [node.id for root in roots for node in ast.walk(root) if isinstance(node, ast.Name)]


def _is_plain_loop(loop: ast.For) -> bool:
    """It never leaves early."""
    return not loop.orelse and not any(isinstance(node, (ast.Break, ast.Return))
                                       for node in own_nodes(loop.body))


def has_one_loop(function: object) -> bool:
    """Whether its whole body is one loop or comprehension over its argument.

    A variable that lives on from one turn to the next is for the lowering to find.
    """
    if not isinstance(function, FunctionType):
        return False
    tree = source.tree_of(function.__code__)
    parameters = [node.arg for node in ast.walk(tree.args) if isinstance(node, ast.arg)]
    if len(parameters) != 1 or function.__code__.co_argcount != 1:
        return False
    records = parameters[0]
    body = [statement for statement in body_of(tree)
            if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))]
    if len(body) != 1 or _mentions(body).count(records) != 1:
        return False

    only = body[0]
    if isinstance(only, ast.For) and isgeneratorfunction(function) and _is_plain_loop(only):
        iterable = only.iter
    elif isinstance(only, ast.Return) and isinstance(only.value, ast.GeneratorExp):
        iterable = only.value.generators[0].iter
    else:
        return False
    return isinstance(iterable, ast.Name) and iterable.id == records
