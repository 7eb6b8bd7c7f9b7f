"""The first Python process: it loads what the others need, once, and then forks them.

This file must run under any Python 3, to be able to say that it is too old.
"""

import gc
import importlib
import os
import struct
import sys

SOCKET = 3

_OLDEST_PYTHON = (3, 11)
_MESSAGE_ERROR = 1
_PRELOADED = ("rddfs.driver", "rddfs.worker", "rddfs.keys", "rddfs.rendering", "rddfs.lower",
              "pyspark", "collections", "json", "math", "operator", "re")


def _refuse(reason: str) -> None:
    """Sends MESSAGE_ERROR without the modules that failed to load, and exits."""
    import errno

    text = os.fsencode("cannot use " + sys.executable + ": " + reason)
    body = struct.pack("<cQcQ", b"n", errno.EIO, b"b", len(text)) + text
    os.write(SOCKET, struct.pack("<IIQ", _MESSAGE_ERROR, 0, len(body)) + body)
    sys.exit(1)


def main() -> None:
    if sys.version_info < _OLDEST_PYTHON or sys.implementation.name != "cpython":
        _refuse("it is Python " + sys.version.split()[0] + ", and rddfs needs CPython 3.11 or "
                "later; name one with --python")

    gc.disable()
    sys.path.append(os.path.join(sys.argv[1], "fallback"))
    try:
        for name in _PRELOADED:
            importlib.import_module(name)
        from rddfs import spawner
    except ImportError as failure:
        _refuse(str(failure))

    # The collector would otherwise write to these objects, and every child copy their pages.
    gc.freeze()
    gc.enable()
    spawner.serve(SOCKET)
