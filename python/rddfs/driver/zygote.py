"""The first Python process: it loads what the others need, once, and then forks them.

This file must run under any Python 3, to be able to say that it is too old.
"""

import gc
import importlib
import os
import struct
import sys
import time

from rddfs import ENGINE_SOCKET

_HELLO = 2  # MESSAGE_HELLO
_OLDEST_PYTHON = (3, 11)
_PRELOADED = ("rddfs.driver.driver", "rddfs.worker.worker", "rddfs.worker.keys",
              "rddfs.worker.rendering", "rddfs.compiler", "pyspark", "collections", "json",
              "math", "operator", "re")


def _interpreter() -> str:
    """Its variables are read in C, by Python or the C library, where no observer sees it."""
    settings = sorted((name, text) for name, text in os.environ.items()
                      if name in ("TZ", "LANG") or name.startswith(("LC_", "PYTHON")))
    program = os.path.realpath(sys.executable), sys.prefix  # by whichever of its names it was run
    return ascii((sys.version, program, time.tzname, time.timezone, settings))


def _restore_environment() -> None:
    """Programs that scripts start get the user's own, without what was set to start Python."""
    if (seed := os.environ.pop("RDDFS_HASH_SEED", None)) is not None:
        os.environ.pop("PYTHONHASHSEED")
        os.environ.update({"PYTHONHASHSEED": seed} if seed else {})

    # The first bash beneath sshd reads ~/.bashrc, even for a command.
    if os.environ.get("SHLVL", "0") == "0":
        os.environ["SHLVL"] = "1"


def _greet() -> None:
    """Frames the message as base/channel.h does, which would take too long to import."""
    text = _interpreter().encode()
    field = struct.pack("<cQ", b"b", len(text)) + text
    with open(ENGINE_SOCKET, "wb", closefd=False) as engine:
        engine.write(struct.pack("<IIQ", _HELLO, 0, len(field)) + field)


def main() -> None:
    if sys.version_info < _OLDEST_PYTHON or sys.implementation.name != "cpython":
        sys.exit("it is " + sys.implementation.name + " " + sys.version.split()[0])
    if "t" in sys.abiflags:
        sys.exit("it is a free-threaded build, which cannot load extensions of the stable ABI")

    _restore_environment()
    _greet()
    gc.disable()
    sys.path.append(os.path.join(sys.argv[1], "fallback"))
    for name in _PRELOADED:
        importlib.import_module(name)
    from rddfs.capture import modules, pickler
    from rddfs.driver import spawner
    pickler.check_cloudpickle()
    modules.preloaded.update(sys.modules)

    # The collector would otherwise write to these objects, and every child copy their pages.
    gc.freeze()
    gc.enable()
    spawner.serve(ENGINE_SOCKET, keeps_spares="spares" in sys.argv[2:])
