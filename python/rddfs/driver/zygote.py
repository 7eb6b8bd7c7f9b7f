"""The first Python process: it loads what the others need, once, and then forks them.

This file must run under any Python 3, to be able to say that it is too old.
"""

import gc
import importlib
import os
import sys

from rddfs import ENGINE_SOCKET

_OLDEST_PYTHON = (3, 11)
_PRELOADED = ("rddfs.driver.driver", "rddfs.worker.worker", "rddfs.worker.keys",
              "rddfs.worker.rendering", "rddfs.compiler", "pyspark", "collections", "json",
              "math", "operator", "re")


def main() -> None:
    if sys.version_info < _OLDEST_PYTHON or sys.implementation.name != "cpython":
        sys.exit("it is " + sys.implementation.name + " " + sys.version.split()[0])
    if "t" in sys.abiflags:
        sys.exit("it is a free-threaded build, which cannot load extensions of the stable ABI")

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
    spawner.serve(ENGINE_SOCKET)
