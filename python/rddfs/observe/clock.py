"""Finds where the user's code reads the clock, so that the log can say that this is not tracked.

That takes no system call, and libraries do it all the time for reasons of their own. So the user's
source is searched for the usual calls.
"""

import ast
import os
import re
from collections.abc import Iterable

from rddfs.observe import observed

_ALWAYS = re.compile(r"time\.(time|monotonic|perf_counter|clock_gettime)(_ns)?"
                     r"|.+\.(now|utcnow|today)")
# With one argument more, these convert the time that they are given.
_WITH_ARGUMENTS = {"time.localtime": 0, "time.gmtime": 0, "time.ctime": 0, "time.asctime": 0,
                   "time.strftime": 1}
_CANDIDATE = re.compile(rb"now|today|(?:import|from)\b[^\n]*\btime\b|__import__")


def report_use(script: str, source: bytes, modules: Iterable[str]) -> None:
    """Tells the observer of the first such call in the script, or else in the modules' files."""
    place = _first_call(script, source)
    for path in modules:
        place = place or _first_call(path, _load(path))
    if place:
        observed.report(observed.Access.CLOCK, place)


def _load(path: str) -> bytes:
    try:
        with observed.paused(), open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def _first_call(path: str, source: bytes) -> str:
    try:
        nodes = list(ast.walk(ast.parse(source))) if _CANDIDATE.search(source) else []
    except (SyntaxError, RecursionError):
        return ""
    imported = _imported_names(nodes)
    lines = [node.lineno for node in nodes
             if isinstance(node, ast.Call) and _reads_clock(_full_name(node.func, imported), node)]
    return f"{os.path.basename(path)}:{min(lines)}" if lines else ""


def _imported_names(nodes: list[ast.AST]) -> dict[str, str]:
    names = {}
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names.update({each.asname or each.name: package + each.name for each in node.names})
    return names


def _full_name(node: ast.expr, imported: dict[str, str]) -> str:
    """Empty unless it starts from something imported."""
    match node:
        case ast.Name(name):
            return imported.get(name) or imported.get("*", "").replace("*", name)
        case ast.Call(ast.Name("__import__"), [ast.Constant(str(name))]):
            return name
        case ast.Attribute(owner, attribute) if start := _full_name(owner, imported):
            return f"{start}.{attribute}"
    return ""


def _reads_clock(name: str, call: ast.Call) -> bool:
    return bool(_ALWAYS.fullmatch(name)) or _WITH_ARGUMENTS.get(name) == len(call.args)
