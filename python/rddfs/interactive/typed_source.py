"""Finds the text of functions that Python itself keeps no source for, so that they can be lowered.

These are only guesses: the compiler accepts one if it compiles to the function's own bytecode.
"""

import contextlib
import functools
import linecache
import os
import stat
import sys
from collections.abc import Iterator
from types import CodeType

_MOST_LINES = 5000  # of the history, or of standard input
_MOST_INPUT_BYTES = 1 << 20
_LONGEST_FUNCTION = 1000


def _history() -> list[str]:
    readline = sys.modules.get("readline")
    count = readline.get_current_history_length() if readline else 0
    return [line for number in range(max(count - _MOST_LINES, 0), count) if readline
            for line in (readline.get_history_item(number + 1) or "").split("\n")]


def _redirected_input() -> list[str]:
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.fstat(0).st_mode):
            return os.pread(0, _MOST_INPUT_BYTES, 0).decode(errors="replace").split("\n")
    return []


def _starts_in(lines: list[str], code: CodeType) -> Iterator[list[str]]:
    """Each line that could be its first, the latest first, moved to its line number."""
    signs = ["lambda"] if code.co_name == "<lambda>" else [f"def {code.co_name}", "@"]
    for start in reversed(range(len(lines))):
        if any(sign in lines[start] for sign in signs):
            own = lines[start:start + _LONGEST_FUNCTION]
            yield ["\n"] * (code.co_firstlineno - 1) + [line + "\n" for line in own]


@functools.cache
def _say_that_it_is_lost() -> None:
    print("rddfs: warning: Python keeps no source for functions that it reads from a pipe, so they "
          "run at CPython's speed; use a file, python -c or rddfs-shell", file=sys.stderr)


def guesses(code: CodeType) -> Iterator[list[str]]:
    if lines_by_code := getattr(linecache, "_getlines_from_code", None):  # from Python 3.13
        yield lines_by_code(code)
    if code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        yield from _starts_in(sys.orig_argv[-len(sys.argv)].split("\n"), code)
    if code.co_filename.startswith(("<stdin", "<console")):
        lines = _redirected_input() + _history()
        yield from _starts_in(lines, code)
        if not lines:
            _say_that_it_is_lost()
