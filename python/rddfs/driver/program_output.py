"""Whether the value that a program ends with is its result, or is there by chance.

One that was written for spark-submit, which shows no value, often ends with an expression. So does
one that prints its result, with a call such as main() or sys.stdout.write().
"""

import ast
import sys
from typing import Any

from pyspark import SparkContext
from rddfs.driver import script
from rddfs.graph import actions

_WRITERS = {"write", "system", "run", "call", "check_call", "wait"}


def _mentions_print(tree: ast.AST) -> bool:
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
        self._actions_written = 0  # how many had been started at the last write
        self._file: Any = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        self._file.write = self._write

    def _write(self, data: bytes) -> Any:
        self._written = True
        self._actions_written = actions.started
        return type(self._file).write(self._file, data)

    def is_for_spark_submit(self) -> bool:
        return SparkContext._times_made != self._contexts

    def is_answer(self, value: object, source: bytes) -> bool:
        """Whether it comes of an action, and so outranks what a script in a mount has printed."""
        if self.is_for_spark_submit() or not actions.started:
            return False
        last = script.last_expression(source)
        if isinstance(value, (list, tuple, set, dict)):
            return not _mentions_print(last) or any(item is not None for item in value)
        if not isinstance(last, ast.Call):
            return not isinstance(last, ast.Constant)
        return (self._actions_written < actions.started
                and getattr(last.func, "attr", "") not in _WRITERS)

    def takes(self, value: object, source: bytes) -> bool:
        """Whether rddfs-submit is to print it."""
        if not self.is_for_spark_submit():
            return True

        actions.flush_output()
        if self._written:
            return False
        tree = ast.parse(source)
        is_comment = isinstance(value, str) and any(
            isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            and node.value.value == value for node in ast.walk(tree))
        return not is_comment and not _mentions_print(tree)
