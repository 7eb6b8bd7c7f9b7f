"""Whether rddfs-submit is to print the value that a program ends with.

One that was written for spark-submit, which prints none, often ends with an expression by chance.
"""

import ast
import sys
from typing import Any

from pyspark import SparkContext
from rddfs.graph import actions


def _mentions_print(tree: ast.Module) -> bool:
    """This finds what workers print, as for foreach(print). Printing to a file does not count."""
    nodes = list(ast.walk(tree))
    to_files = {node.func for node in nodes if isinstance(node, ast.Call)
                and any(keyword.arg == "file" for keyword in node.keywords)}
    return any(isinstance(node, ast.Name) and node.id == "print" and node not in to_files
               for node in nodes)


class ProgramOutput:
    """Make one before the program runs."""

    def __init__(self) -> None:
        self._contexts = SparkContext._times_made
        self._written = False
        self._file: Any = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        self._file.write = self._write_first

    def _write_first(self, data: bytes) -> Any:
        self._written = True
        vars(self._file).pop("write", None)
        return self._file.write(data)

    def takes(self, value: object, source: bytes) -> bool:
        if SparkContext._times_made == self._contexts:
            return True

        actions.flush_output()
        if self._written:
            return False
        tree = ast.parse(source)
        is_comment = isinstance(value, str) and any(
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            and node.value.value == value for node in ast.walk(tree))
        return not is_comment and not _mentions_print(tree)
