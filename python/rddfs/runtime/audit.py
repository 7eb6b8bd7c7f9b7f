"""Notices the files, folders and modules that user code reads, for the engine to watch.

Opens and listings are seen by an audit hook. Imports have a finder of their own, because the import
system lists whole folders, and a script must not depend on which other scripts exist.
"""

import os
import site
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import source_from_cache
from threading import get_ident
from types import ModuleType
from typing import Any

from rddfs import LIBRARY, _engine

# An upgrade renames an entry of the site folder, so a few of a package's modules are plenty.
_MOST_MODULES_PER_PACKAGE = 16


def _prefixes(*folders: str) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)


_SITES = _prefixes(*site.getsitepackages(), site.getusersitepackages())
_INSTALLED = _SITES + _prefixes(os.path.dirname(os.__file__), LIBRARY)
if "RDDFS_DRIVER_LIBRARY" in os.environ:  # on an executor, where our lambdas still name that one
    _INSTALLED += _prefixes(os.environ["RDDFS_DRIVER_LIBRARY"])

_ignored = _INSTALLED + _prefixes("/proc", "/sys")
_settled: set[str] = set()  # paths whose later readings do not count
_pausing: Counter[int] = Counter()  # by thread
_package_modules: Counter[str] = Counter()
_grew = False
_listeners: list[Callable[[bytes], None]] = []


def install(scratch: str) -> None:
    """Starts watching, for the rest of the process's life."""
    if not os.path.join(os.getcwd(), "").startswith(_prefixes(scratch)):
        _on_temporary_folder(scratch)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _WatchingFinder())
    sys.addaudithook(_hook)


def listen(listener: Callable[[bytes], None]) -> None:
    """Has each addition to the watchlist passed on, encoded, before the path is read."""
    _listeners.append(listener)


def take() -> bytes:
    """The whole encoded watchlist if it has grown since the last call, and otherwise nothing."""
    global _grew
    grew, _grew = _grew, False
    return _engine.watched() if grew else b""


@contextmanager
def paused() -> Iterator[None]:
    """Hides this thread's reads."""
    _pausing[get_ident()] += 1
    try:
        yield
    finally:
        _pausing[get_ident()] -= 1


def watch(path: str) -> None:
    """Adds an absolute path that no code opens."""
    _add(path)


def vouch(path: str) -> None:
    """Says that a fingerprint covers this file, so that it need not be watched here."""
    _settled.add(os.path.abspath(path))


def is_installed(path: str) -> bool:
    """Whether a path belongs to Python, an installed package or rddfs, and not to the user."""
    return os.path.join(path, "").startswith(_INSTALLED)


def _absolute(path: Any) -> str:
    # ".." stays, since what it means after a symbolic link is for the kernel to say.
    whole = os.fsdecode(path)
    if not os.path.isabs(whole):
        whole = os.path.join(os.getcwd(), whole)
    return whole if ".." in whole else os.path.normpath(whole)


def _add(path: str) -> None:
    global _grew
    if path not in _settled and (news := _engine.watch(path)):
        _grew = True
        for listener in _listeners:
            listener(news)


def _on_read(path: Any, *_: Any) -> None:
    if not isinstance(path, int):
        whole = _absolute("." if path is None else path)
        is_device = whole.startswith("/dev/") and not whole.startswith("/dev/shm/")
        if not is_device and not os.path.join(whole, "").startswith(_ignored):
            _add(whole)


def _on_open(path: Any, _mode: str | None, flags: int) -> None:
    if isinstance(path, int):
        return
    if flags & (os.O_TRUNC | os.O_EXCL):
        # Whatever is read from it later is this process's own work.
        if not os.path.isdir(path):
            _settled.add(_absolute(path))
    elif flags & os.O_ACCMODE != os.O_WRONLY:
        name = os.fsdecode(path)
        is_compiled = name.endswith(".pyc") and "__pycache__" in name
        _on_read(source_from_cache(name) if is_compiled else name)
        if flags & os.O_ACCMODE == os.O_RDWR:
            _settled.add(_absolute(path))


def _on_glob(pattern: Any, *_: Any) -> None:
    """Wildcards are seen as listings, but a pattern without any is only looked up."""
    if not set(os.fsdecode(pattern)) & set("*?["):
        _on_read(pattern)


def _on_database(name: Any) -> None:
    path = os.fsdecode(name)
    if path.startswith("file:"):
        from urllib.parse import unquote, urlsplit
        path = unquote(urlsplit(path).path)
    if path not in ("", ":memory:"):
        _on_read(path)
        _on_read(path + "-wal")


def _on_temporary_folder(path: Any) -> None:
    global _ignored
    _ignored += _prefixes(os.fsdecode(path))


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": _on_read,
    "os.scandir": _on_read,
    "glob.glob": _on_glob,
    "sqlite3.connect": _on_database,
    "tempfile.mkdtemp": _on_temporary_folder,
}


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS and not _pausing[get_ident()]:
        try:
            _HANDLERS[event](*arguments)
        except (TypeError, ValueError, FileNotFoundError):
            pass  # not a usable path, which the call itself is about to say


class _WatchingFinder:
    """Finds modules as Python does, and watches each one and whatever would take its place."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        with paused():
            spec = PathFinder.find_spec(name, path, target)

        origin = spec.origin if spec and spec.origin else ""
        for folder in sys.path if path is None else path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            holds_it = origin.startswith((stem + ".", stem + os.sep))
            if os.path.join(folder, "") in _SITES:
                if holds_it or not origin:
                    _add(_absolute(folder))
            elif not is_installed(folder):
                self._watch_candidates(folder, stem, found=spec is not None)
            if holds_it:
                break

        if origin.startswith(_SITES):
            self._watch_installed(name.partition(".")[0], origin)
        elif origin:
            _on_read(origin)
        return spec

    @staticmethod
    def _watch_candidates(folder: str, stem: str, found: bool) -> None:
        if os.path.isfile(folder):
            _on_read(folder)  # a zip, or a single module
            return
        _on_read(stem + ".py")
        _on_read(os.path.join(stem, "__init__.py") if found else stem)

    @staticmethod
    def _watch_installed(package: str, origin: str) -> None:
        _package_modules[package] += 1
        if _package_modules[package] <= _MOST_MODULES_PER_PACKAGE:
            _add(origin)
