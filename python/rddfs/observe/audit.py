"""Where the kernel will not report a process's calls, Python's audit events stand in for them.

They show opens and listings, but not status calls, nor what C libraries and other programs read.
"""

import os
import stat
import sys
from collections.abc import Callable
from importlib.util import source_from_cache
from typing import Any

from rddfs.observe import observed
from rddfs.observe.observed import Access


def install() -> None:
    sys.addaudithook(_hook)


def _report(kind: Access, path: Any, flags: int = os.O_RDONLY) -> None:
    if not isinstance(path, int):
        observed.report(kind, observed.absolute("." if path is None else path), flags)


def _on_open(path: Any, _mode: str | None, flags: int) -> None:
    is_compiled = isinstance(path, str) and path.endswith(".pyc") and "__pycache__" in path
    _report(Access.OPEN, source_from_cache(path) if is_compiled else path, flags)


def _on_glob(pattern: Any, *_: Any) -> None:
    """Wildcards are seen as listings, but a pattern without any is only looked up."""
    if not set(os.fsdecode(pattern)) & set("*?["):
        _report(Access.TEST, pattern)


def _on_database(name: Any) -> None:
    path = os.fsdecode(name)
    if path.startswith("file:"):
        from urllib.parse import unquote, urlsplit
        path = unquote(urlsplit(path).path)
    if path not in ("", ":memory:"):
        _report(Access.OPEN, path)
        _report(Access.OPEN, path + "-wal")


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": lambda path: _report(Access.LIST, path),
    "os.scandir": lambda path: _report(Access.LIST, path),
    "glob.glob": _on_glob,
    "sqlite3.connect": _on_database,
    "tempfile.mkdtemp": lambda path: _report(Access.MKDIR, path, stat.S_IRWXU),
    "socket.connect": lambda *_: observed.report(Access.NETWORK),
}


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and not observed.is_paused():
        try:
            _HANDLERS[event](*arguments)
        except (TypeError, ValueError, FileNotFoundError):
            pass  # not a usable path, which the call itself is about to say
