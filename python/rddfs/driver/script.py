"""Runs a script as `__main__`, and keeps what its last statement gives."""

import ast
import copy
import sys
from importlib.util import decode_source
from types import CodeType, ModuleType
from typing import NamedTuple

from rddfs.worker import errors

_LAST = "__rddfs_last__"
_DEEPEST_TREE = 4000
_MAIN_GUARDS = {"__name__ == '__main__'", "'__main__' == __name__"}


class Last(NamedTuple):
    value: object = None
    is_expression: bool = False


def _final_block(body: list[ast.stmt]) -> list[ast.stmt]:
    while body and isinstance(body[-1], ast.If) and ast.unparse(body[-1].test) in _MAIN_GUARDS:
        body = body[-1].body
    return body


def last_expression(source: bytes) -> ast.AST:
    """Of a script that ends with one."""
    last = _final_block(ast.parse(source).body)[-1]
    assert isinstance(last, ast.Expr)
    return last.value


def _is_unpersist(value: ast.expr | None) -> bool:
    return (isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute)
            and value.func.attr == "unpersist")


def _keep_last_value(tree: ast.Module) -> bool:
    """Makes the last statement store its value. True if that is an expression."""
    block = _final_block(tree.body)
    last = block[-1] if block else None
    if not isinstance(last, (ast.Expr, ast.Assign, ast.AnnAssign, ast.AugAssign)):
        return False
    if last.value is None or _is_unpersist(last.value):
        return False

    keeper = ast.copy_location(ast.Name(_LAST, ast.Store()), last)
    if isinstance(last, ast.Expr):
        block[-1] = ast.copy_location(ast.Assign([keeper], last.value), last)
    elif isinstance(last, ast.Assign):
        last.targets.append(keeper)
    else:
        target = copy.copy(last.target)
        target.ctx = ast.Load()
        block.append(ast.copy_location(ast.Assign([keeper], target), last))
    return isinstance(last, ast.Expr)


def new_main(path: str, **predefined: object) -> ModuleType:
    module = ModuleType("__main__")
    vars(module).update(predefined, __file__=path)
    sys.modules["__main__"] = module
    return module


def _compile(path: str, source: bytes) -> tuple[CodeType, bool]:
    # A tree costs more stack than its text, and a long chain of calls is a deep tree.
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _DEEPEST_TREE))
    try:
        tree = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        is_expression = _keep_last_value(tree)
        return compile(tree, path, "exec", dont_inherit=True), is_expression
    finally:
        sys.setrecursionlimit(limit)


def run(module: ModuleType, path: str, source: bytes) -> Last:
    """sys.exit(0) ends a script as its last line does, but gives no value."""
    code, is_expression = _compile(path, source)
    errors.remember_source(path, decode_source(source))
    try:
        exec(code, vars(module))
    except SystemExit as request:
        if request.code not in (None, 0):
            raise
    return Last(vars(module).pop(_LAST, None), is_expression)
