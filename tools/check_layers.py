"""Holds the sources to the tables of folders and packages in docs/architecture.md.

    check_layers.py [TOP]
"""

import ast
import collections
import graphlib
import pathlib
import re
import sys
from collections.abc import Iterator

PAGE = "docs/architecture.md"
OPEN_TO_ALL = "base/"
WITHOUT_CYCLES = "engine/dataset/", "engine/sched/"

ROW = re.compile(r"^\| `([\w/]+/)` \|[^|\n]*\|([^|\n]*)\|$", re.MULTILINE)
PACKAGE_ROW = re.compile(r"^\| `(pyspark|rddfs\.\w+)` \|", re.MULTILINE)
INCLUDE = re.compile(r'^#include (["<])([^">]+)', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)

# These two rely on clang-format: only a definition starts in the first column and opens a brace.
FUNCTION = re.compile(r"^(static )?\w[^;={}()]*?\b(\w+)\([^;{}]*\) \{", re.MULTILINE)
NAME = re.compile(r"(?<!\.)(?<!->)(?<!enum )(?<!struct )\b\w+")

Sources = dict[str, str]


def folder_of(path: str) -> str:
    return path[:path.rfind("/") + 1]


def layer_of(path: str) -> str:
    """The folder that has a row in the table. Its subfolders share that row."""
    folder = folder_of(path)
    return "/".join(folder.split("/")[:2]) + "/" if folder.count("/") > 2 else folder


def read_table(top: pathlib.Path) -> dict[str, set[str]]:
    rows = ROW.findall((top / PAGE).read_text())
    return {folder: set(re.findall(r"`([^`]+)`", allowed)) for folder, allowed in rows}


def read_sources(top: pathlib.Path) -> Sources:
    paths = [*top.glob("engine/**/*.[ch]"), *top.glob("fs/**/*.[ch]"), *top.glob("tools/*.[ch]")]
    return {str(path.relative_to(top)): path.read_text() for path in sorted(paths)}


def check_includes(sources: Sources, table: dict[str, set[str]]) -> Iterator[str]:
    """A system header is open to all, unless some row names it."""
    named = set().union(*table.values())

    for path, text in sources.items():
        folder = layer_of(path)
        if folder not in table:
            yield f"{path}: {folder} has no row in {PAGE}"
            continue

        allowed = table[folder] | {OPEN_TO_ALL, folder.removeprefix("engine/")}
        for quote, header in INCLUDE.findall(text):
            is_ours = quote == '"' or f"engine/{header}" in sources
            if folder_of(path) + header in sources or not (is_ours or header in named):
                continue
            if "".join(header.partition("/")[:2]) not in allowed:
                yield f"{path}: {PAGE} does not let {folder} include {header}"


def check_header_names(sources: Sources) -> Iterator[str]:
    paths_by_name = collections.defaultdict(list)
    for path in sources:
        if path.endswith(".h"):
            paths_by_name[path.removeprefix(folder_of(path))].append(path)

    for paths in paths_by_name.values():
        if len(paths) > 1:
            yield f"{' and '.join(paths)}: headers share a name"


def check_cycles(sources: Sources, folder: str) -> Iterator[str]:
    code = {path: COMMENT_OR_LITERAL.sub("", text) for path, text in sources.items()
            if folder_of(path) == folder and path.endswith(".c")}
    homes = {name: path for path, text in code.items()
             for static, name in FUNCTION.findall(text) if not static}

    calls = {}
    for path, text in code.items():
        own = {name for _, name in FUNCTION.findall(text)}
        calls[path] = {homes[name]: name for name in NAME.findall(text)
                       if name in homes and name not in own}

    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        hops = (f"{caller} calls {calls[caller][callee]}()"
                for caller, callee in zip(cycle, cycle[1:]))
        yield f"{folder}: a cycle: {', '.join(hops)}"


def package_of(module: str) -> str:
    return ".".join(module.split(".")[:2 if module.startswith("rddfs.") else 1])


def imports_in(path: pathlib.Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def check_imports(top: pathlib.Path) -> Iterator[str]:
    """A package may import only those in the rows below its own."""
    order = PACKAGE_ROW.findall((top / PAGE).read_text())

    for path in sorted(top.glob("python/*/**/*.py")):
        name = path.relative_to(top)
        own = package_of(".".join(name.parts[1:-1]))
        if own != "rddfs" and own not in order:
            yield f"{name}: {own} has no row in {PAGE}"
            continue

        above = order if own == "rddfs" else order[:order.index(own)]
        for package in sorted({package_of(module) for module in imports_in(path)} & {*above}):
            yield f"{name}: {PAGE} does not let {own} import {package}"


def main() -> int:
    top = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    sources = read_sources(top)

    breaches = [*check_includes(sources, read_table(top)), *check_header_names(sources),
                *check_imports(top)]
    for folder in WITHOUT_CYCLES:
        breaches += check_cycles(sources, folder)
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
