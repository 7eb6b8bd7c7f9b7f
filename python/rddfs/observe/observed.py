"""This process's end of observe/observer.h, which follows what a script and its functions read.

The kernel reports the system calls. From here comes what those do not show: which reads are
rddfs's own, which folders hold installed packages, and which environment variables are read.
"""

import contextlib
import os
import site
import sys
from collections import Counter
from collections.abc import ItemsView, Iterator, Sequence
from enum import IntEnum
from threading import get_native_id
from typing import Any

from rddfs import LIBRARY, _engine
from rddfs.base import wire


class Access(IntEnum):
    """enum access_kind"""

    OPEN = 0
    LIST = 1
    STAT = 2
    LSTAT = 3
    TEST = 4
    READLINK = 5
    EXECUTE = 6
    MKDIR = 7
    REMOVE = 8
    RENAME = 9
    LINK = 10
    SPACE = 11
    REQUIRE = 12
    VARIABLE = 13
    UNTRACKED = 14
    VARYING = 15
    CHILD = 16
    PAUSE = 17
    RESUME = 18
    PLACE = 19
    FILTERED = 20


class Place(IntEnum):
    """enum place"""

    OTHER = 0
    SOURCE = 1
    TEMPORARY = 2
    INSTALLED = 3
    PRIVATE = 4
    IGNORED = 5


WHOLE_ENVIRONMENT = b"="

SITES = [os.path.abspath(path) for path in (*site.getsitepackages(), site.getusersitepackages())]

# Every key covers the interpreter and rddfs. On an executor, our lambdas name the driver's copy.
_OURS = [os.path.dirname(os.__file__), LIBRARY,
         *filter(None, [os.environ.get("RDDFS_DRIVER_LIBRARY")])]
INSTALLED = tuple(os.path.join(os.path.abspath(folder), "") for folder in SITES + _OURS)

_socket = _process = -1
_pausing: Counter[int] = Counter()  # by thread
_plain_fstat = os.fstat
_variables_read: set[bytes] = set()


def connect(socket: int, scratch: str, folders: list[str]) -> bool:
    """Starts being observed, for good. False if the kernel will not report for us."""
    global _socket, _process
    _socket, _process = socket, os.getpid()
    places = {Place.INSTALLED: [os.path.join(sys.base_prefix, "lib"), *SITES],
              Place.IGNORED: _OURS, Place.PRIVATE: [scratch], Place.SOURCE: folders}
    report_all(Access.PLACE, [(place, path) for place, paths in places.items() for path in paths])

    variables = _Variables(os.environ._data)  # type: ignore[attr-defined]
    os.environ._data = os.environb._data = variables  # type: ignore[attr-defined]
    os.fstat = _fstat
    (may_filter,) = wire.unpack(_engine.exchange(socket, None, b"", True)[1])
    return bool(may_filter) and _install_filter()


def _install_filter() -> bool:
    try:
        listener, is_restricted = _engine.install_filter()
    except OSError as refusal:
        report(Access.FILTERED, flags=refusal.errno or 0)
        return False
    report_all(Access.FILTERED, [(is_restricted, b"")], listener)
    os.close(listener)
    return True


def is_connected() -> bool:
    return _socket >= 0


def report(kind: Access, text: str | bytes = b"", flags: int = 0) -> None:
    """Returns once the observer has taken note. A path is absolute."""
    report_all(kind, [(flags, text)])


def report_all(kind: Access, accesses: Sequence[tuple[int, str | bytes]],
               *descriptors: int) -> None:
    if _socket < 0 or not accesses:
        return
    fields: list[int | bytes] = [get_native_id()]
    for flags, text in accesses:
        fields += flags, os.fsencode(text)
    try:
        _engine.exchange(_socket, kind, wire.pack(fields), kind < Access.PAUSE, *descriptors)
    except ConnectionError:
        # A result must not come of unseen reads. A fork gives none, and may close what it likes.
        if os.getpid() == _process:
            os._exit(1)


def follow_next_child(reports: int) -> None:
    """Has engine/observe/tracer.h report on the next process that this thread starts, if it can."""
    report_all(Access.CHILD, [(0, b"")], reports)


def absolute(path: str | bytes) -> str:
    """Keeps "..", since what that means after a symbolic link is for the kernel to say."""
    name = os.fsdecode(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Hides this thread's reads."""
    thread = get_native_id()
    _pausing[thread] += 1
    try:
        if _pausing[thread] == 1:
            report(Access.PAUSE)
        yield
    finally:
        _pausing[thread] -= 1
        if not _pausing[thread]:
            report(Access.RESUME)


def all_variables() -> dict[bytes, bytes]:
    """The environment, without depending on it."""
    return dict(dict.items(os.environ._data))  # type: ignore[attr-defined]


def is_paused() -> bool:
    return _pausing[get_native_id()] > 0


def vouch(path: str) -> None:
    """Says that a fingerprint covers this file, so that it need not be watched here."""
    report(Access.PLACE, absolute(path), Place.IGNORED)


def is_installed(path: str) -> bool:
    """Whether a path belongs to Python, an installed package or rddfs, and not to the user."""
    return os.path.join(path, "").startswith(INSTALLED)


def _fstat(fd: int) -> os.stat_result:
    """Every open() makes this call, so the filter lets it pass. This one wants the status."""
    if _plain_fstat(fd).st_nlink and not is_paused():
        with contextlib.suppress(OSError), paused():
            if os.path.isabs(path := os.readlink(f"/proc/self/fd/{fd}")):
                report(Access.STAT, path)
    return _plain_fstat(fd)


def _record_variable(name: bytes) -> None:
    if name not in _variables_read and not is_paused():
        report(Access.VARIABLE, name)
        _variables_read.add(name)


class _Variables(dict[bytes, bytes]):
    """What lies behind os.environ and os.environb, with each way in which those read it."""

    def __getitem__(self, name: bytes) -> bytes:
        _record_variable(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[bytes]:
        _record_variable(WHOLE_ENVIRONMENT)
        _variables_read.update(() if is_paused() else super().__iter__())
        return super().__iter__()

    def __len__(self) -> int:
        _record_variable(WHOLE_ENVIRONMENT)
        return super().__len__()

    def items(self) -> ItemsView[bytes, bytes]:  # type: ignore[override]
        _record_variable(WHOLE_ENVIRONMENT)
        return super().items()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)
