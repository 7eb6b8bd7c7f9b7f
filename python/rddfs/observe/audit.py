"""Where the kernel will not report a process's calls, Python's audit events stand in for them.

They do not show what C libraries and other programs read, so to use one is to read something that
is untracked.
"""

import contextlib
import functools
import os
import posix
import stat
import sys
from collections.abc import Callable
from importlib.util import source_from_cache
from typing import Any

from rddfs import _engine
from rddfs.observe import observed
from rddfs.observe.observed import Access

# These raise no audit event.
_SILENT_CALLS = {"stat": Access.STAT, "lstat": Access.LSTAT, "access": Access.TEST,
                 "readlink": Access.READLINK, "statvfs": Access.SPACE}
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "lib-dynload", "")


def install() -> None:
    sys.addaudithook(_hook)
    for name, kind in _SILENT_CALLS.items():
        _engine.before_call(posix, name, sys.maxsize, functools.partial(_on_silent_call, kind))
    _engine.before_call(os.DirEntry, "stat", 0, functools.partial(_on_silent_call, Access.STAT))


def _report(kind: Access, path: Any, flags: int = os.O_RDONLY) -> None:
    if not isinstance(path, int):
        observed.report(kind, observed.absolute("." if path is None else path), flags)


def _on_open(path: Any, _mode: str | None, flags: int) -> None:
    is_compiled = isinstance(path, str) and path.endswith(".pyc") and "__pycache__" in path
    _report(Access.OPEN, source_from_cache(path) if is_compiled else path, flags)


def _on_unseen(what: str) -> None:
    observed.report(Access.UNTRACKED, f"{what} is not observed here")


def _on_program(path: Any, *_: Any) -> None:
    _on_unseen(os.path.basename(os.fsdecode(path)))


def _on_import(name: str, path: str | None, *_: Any) -> None:
    """The event has a path only for an extension module."""
    if path and not path.startswith(_STANDARD_LIBRARY):
        _on_unseen(f"the C code of {name.partition('.')[0]}")


def _on_network(*_: Any) -> None:
    observed.report(Access.UNTRACKED, "it uses the network or another socket")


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
    "os.getxattr": lambda path, _name: _report(Access.STAT, path),
    "os.listxattr": lambda path: _report(Access.STAT, path),
    "os.link": lambda path, *_: _report(Access.OPEN, path),
    "sqlite3.connect": _on_database,
    "tempfile.mkdtemp": lambda path: _report(Access.MKDIR, path, stat.S_IRWXU),
    "socket.connect": _on_network,
    "socket.sendto": _on_network,
    "socket.getaddrinfo": _on_network,
    "socket.gethostbyname": _on_network,
    "socket.gethostbyaddr": _on_network,
    "subprocess.Popen": _on_program,
    "os.exec": _on_program,
    "os.posix_spawn": _on_program,
    "os.system": lambda _command: _on_unseen("the shell"),
    "ctypes.dlsym": lambda *_: _on_unseen("a C library"),
    "import": _on_import,
}


def _on_silent_call(kind: Access, path: Any) -> None:
    if not observed.is_paused():
        with contextlib.suppress(TypeError, ValueError, FileNotFoundError):
            _report(kind, path)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and not observed.is_paused():
        try:
            _HANDLERS[event](*arguments)
        except (TypeError, ValueError, FileNotFoundError):
            pass  # not a usable path, which the call itself is about to say
