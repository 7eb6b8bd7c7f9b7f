"""Finds the syntax tree of a code object.

Only the function's own lines are parsed. A candidate counts if it compiles to the same bytecode,
which tells lambdas on one line apart and refuses a file that has changed since it was run.
"""

import __future__
import ast
import functools
import inspect
import itertools
import linecache
import re
import symtable
import warnings
from collections.abc import Callable, Iterable, Iterator
from types import CodeType

from rddfs.capture import bytecode
from rddfs.compiler.operands import Unsupported
from rddfs.observe import observed

Definition = ast.Lambda | ast.FunctionDef

GENERATOR = inspect.CO_GENERATOR

_MOST_CLOSERS = 4  # brackets that may end a lambda after its last instruction
_MOST_EXTRA_LINES = 8  # the same for a def
_NAME_FIELDS = {ast.Attribute: "attr", ast.Name: "id", ast.arg: "arg"}

# Those that the nodes had in Python 3.11.
_KNOWN_FIELDS = frozenset("""annotation args arg asname attr body bases cases cause cls comparators
    context_expr conversion ctx decorator_list defaults elt elts exc finalbody format_spec func
    generators guard handlers id ifs is_async items iter key keys keywords kind kw_defaults kwarg
    kwd_attrs kwd_patterns kwonlyargs left level lower module msg name names op operand ops
    optional_vars orelse pattern patterns posonlyargs rest returns right simple slice step subject
    target targets test type type_comment upper value values vararg""".split())

_trees: dict[tuple[str, CodeType], Definition] = {}

# Other texts that may hold a function, where it was typed at a prompt.
guesses: Callable[[CodeType], Iterable[list[str]]] = lambda code: ()


def is_known(node: ast.AST) -> bool:
    """Whether a later Python has given it no new part that is in use."""
    return _KNOWN_FIELDS.issuperset(node._fields) or not any(
        getattr(node, field, None) for field in node._fields if field not in _KNOWN_FIELDS)


def lines_of(path: str) -> list[str]:
    with observed.paused():
        return linecache.getlines(path)


def _signature(value: object) -> object:
    if isinstance(value, CodeType):
        return (value.co_code, value.co_names, value.co_varnames, value.co_freevars,
                value.co_cellvars, value.co_argcount, value.co_posonlyargcount,
                value.co_kwonlyargcount, value.co_exceptiontable, _signature(value.co_consts))
    if isinstance(value, (tuple, frozenset)):
        return type(value)(map(_signature, value))
    return type(value), repr(value) if isinstance(value, float) else value


def _last_position(code: CodeType) -> tuple[int, int]:
    return max(((line, column) for nested in bytecode.walk(code)
                for _, line, _, column in nested.co_positions() if line and column), default=(0, 0))


def _lambda_texts(code: CodeType, lines: list[str]) -> Iterator[str]:
    last_line, last_column = _last_position(code)
    own = lines[code.co_firstlineno - 1:max(last_line, code.co_firstlineno)]
    if not own:
        return
    whole = "".join(own)
    text = "".join(own[:-1]) + own[-1].encode()[:last_column].decode(errors="replace")
    starts = [found.start() for found in re.finditer("lambda", own[0])]
    for closers in range(_MOST_CLOSERS):
        yield from (f"({text[start:]}{')' * closers})" for start in reversed(starts))
    # A lambda that only gives a constant may have no position: try wherever it could end.
    for start in starts:
        yield from (f"({whole[start:end]})" for end in range(start, len(whole))
                    if whole[end] in ",)]}\n")


def _def_texts(code: CodeType, lines: list[str]) -> Iterator[str]:
    last_line = max(_last_position(code)[0], code.co_firstlineno)
    for extra in range(_MOST_EXTRA_LINES):
        text = "".join(lines[code.co_firstlineno - 1:last_line + extra])
        yield "if 1:\n" + text if text[:1].isspace() else text


def _parse(text: str, first_line: int) -> Definition | None:
    try:
        node: ast.AST = ast.parse("\n" * (first_line - 1) + text).body[0]
    except (SyntaxError, ValueError, IndexError):
        return None
    if isinstance(node, (ast.If, ast.Expr)):
        node = node.body[0] if isinstance(node, ast.If) else node.value
    return node if isinstance(node, (ast.Lambda, ast.FunctionDef)) else None


def _mangle(node: Definition, code: CodeType) -> None:
    """Within a class, Python reads __name as _Class__name."""
    classes = re.findall(r"_*(\w+)\.(?!<locals>)", code.co_qualname)
    for each in ast.walk(node) if classes else ():
        field = _NAME_FIELDS.get(type(each))
        if field and re.fullmatch(r"__\w*(?<!__)", name := getattr(each, field)):
            setattr(each, field, f"_{classes[-1]}{name}")


def _compiles_to(node: Definition, code: CodeType, imported: list[str]) -> bool:
    module = ast.parse("".join(f"import {name}\n" for name in imported)
                       + f"def enclosing({', '.join(code.co_freevars)}): pass")
    enclosing = module.body[-1]
    assert isinstance(enclosing, ast.FunctionDef)
    if isinstance(node, ast.Lambda):
        enclosing.body = [ast.copy_location(ast.Expr(node), node)]
    else:
        own_name = ast.copy_location(ast.Global([node.name]), node)
        enclosing.body = [node] if node.name in code.co_freevars else [own_name, node]
    try:
        compiled = compile(module, "", "exec", code.co_flags & __future__.annotations.compiler_flag,
                           dont_inherit=True)
    except SyntaxError:
        return False
    outer = next(each for each in compiled.co_consts if isinstance(each, CodeType))
    own = [each for each in outer.co_consts if isinstance(each, CodeType)][-1]
    return _signature(own) == _signature(code)


@functools.lru_cache(maxsize=16)
def _imported_by(text: str) -> frozenset[str]:
    """At its top level, which is all that counts."""
    try:
        table = symtable.symtable(text, "", "exec")
    except (SyntaxError, ValueError):
        return frozenset()
    return frozenset(each.get_name() for each in table.get_symbols() if each.is_imported())


def _imported(code: CodeType, lines: list[str]) -> list[str]:
    """Python compiles `name.method()` differently if the module imports that name."""
    used = {name for nested in bytecode.walk(code) for name in (*nested.co_names,
            *nested.co_varnames, *nested.co_freevars) if name.isidentifier()}
    return sorted(used & _imported_by("".join(lines)))


def _find_in(lines: list[str], code: CodeType) -> Definition | None:
    texts = _lambda_texts if code.co_name == "<lambda>" else _def_texts
    for text in texts(code, lines):
        node = _parse(text, code.co_firstlineno - text.startswith("if 1:"))
        if node is None:
            continue
        _mangle(node, code)
        if _compiles_to(node, code, []) or _compiles_to(node, code, _imported(code, lines)):
            return node
    return None


def _search(code: CodeType) -> Definition:
    own = lines_of(code.co_filename)
    for lines in itertools.chain([own], guesses(code)):
        if lines and (node := _find_in(lines, code)):
            return node
    raise Unsupported(f"the source of {code.co_name} "
                      + ("does not match its code" if own else "cannot be read"))


def tree_of(code: CodeType) -> Definition:
    key = code.co_filename, code
    if key not in _trees:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The user has had them once.
            _trees[key] = _search(code)
    return _trees[key]
