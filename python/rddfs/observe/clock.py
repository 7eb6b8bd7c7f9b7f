"""Notices when the user's code reads the clock, which takes no system call.

Libraries read it all the time for reasons of their own, as logging does. So a reading counts only
if the user's code made the call, or asked a library for the time by name.
"""

import datetime
import os
import sys
import time
from collections.abc import Iterable
from types import CodeType, FrameType

from rddfs import _engine
from rddfs.observe import observed
from rddfs.observe.observed import Access

# With more arguments than these, some of them only convert the time that they are given.
_TIME_OF_DAY = [(time, "time", 0), (time, "time_ns", 0), (time, "localtime", 0),
                (time, "gmtime", 0), (time, "ctime", 0), (time, "asctime", 0),
                (time, "strftime", 1), (datetime.datetime, "now", 1),
                (datetime.datetime, "utcnow", 0), (datetime.date, "today", 0)]
_STOPWATCHES = [(time, "monotonic", 0), (time, "monotonic_ns", 0), (time, "perf_counter", 0),
                (time, "perf_counter_ns", 0), (time, "clock_gettime", 1),
                (time, "clock_gettime_ns", 1)]
_ASKS_FOR_TIME = {"now", "utcnow", "today", "yesterday", "tomorrow", "formatdate", "naturaltime",
                  "naturalday", "humanize", "diff_for_humans"}

# Their C code reads the clock when a text tells it to, as in SQL's now().
_TAKE_TEXT = {"duckdb", "sqlite3", "numpy", "pandas", "polars", "datafusion", "chdb"}


def install() -> None:
    """Once, in the zygote."""
    for owner, name, most_arguments in _TIME_OF_DAY:
        _engine.before_call(owner, name, most_arguments, _on_time_of_day)
    for owner, name, most_arguments in _STOPWATCHES:
        _engine.before_call(owner, name, most_arguments, _on_stopwatch)


def now() -> float:
    """The time, for a part of rddfs that reads it on the user's behalf."""
    frame: FrameType | None = sys._getframe()
    while frame and _is_library(frame):
        frame = frame.f_back
    _report(frame)
    return time.time()


def _is_library(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return path.startswith(observed.INSTALLED) or path.startswith("<frozen ")


def _report(frame: FrameType | None) -> bool:
    """True if the observer has been told, and need not be again."""
    place = (f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}" if frame
             else "a function")
    observed.report(Access.UNTRACKED, f"{place} reads the clock")
    return observed.is_connected()


def _on_stopwatch(_argument: object) -> bool:
    caller = sys._getframe().f_back
    return not (caller and _is_library(caller)) and _report(caller)


def _on_time_of_day(_argument: object) -> bool:
    caller, called = sys._getframe().f_back, ""
    while caller and _is_library(caller):
        called, caller = caller.f_code.co_name, caller.f_back
    return (not called or called in _ASKS_FOR_TIME) and _report(caller)


def _texts_in(constants: Iterable[object]) -> Iterable[str]:
    for constant in constants:
        if isinstance(constant, CodeType):
            yield from _texts_in(constant.co_consts)
        elif isinstance(constant, str):
            yield constant


def _is_query_of_clock(text: str) -> bool:
    return text in ("now", "today") or _engine.reads_clock("duckdb", text.encode(errors="replace"))


def suspect(codes: Iterable[CodeType], names: set[str],
            is_random: bool) -> list[tuple[Access, str]]:
    """What a worker is to report as it loads a function with this code, which has these names."""
    queries = [code for code in (codes if names & _TAKE_TEXT else ())
               if any(map(_is_query_of_clock, _texts_in(code.co_consts)))]
    found = [(Access.UNTRACKED, f"a query in {os.path.basename(code.co_filename)} reads the clock")
             for code in queries[:1]]
    if is_random:
        found.append((Access.VARYING, "a function draws random numbers"))
    if names & {"ctypes", "cffi"}:
        found.append((Access.VARYING, "a function calls C"))
    return found


def report_use(script: str, source: bytes, modules: Iterable[str]) -> None:
    """Tells the observer of such a query in a script that has run, or in the modules' files."""
    for path in [script, *modules] if _TAKE_TEXT & sys.modules.keys() else ():
        if _engine.reads_clock("duckdb", source if path == script else _load(path)):
            observed.report(Access.UNTRACKED,
                            f"a query in {os.path.basename(path)} reads the clock")


def _load(path: str) -> bytes:
    try:
        with observed.paused(), open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
