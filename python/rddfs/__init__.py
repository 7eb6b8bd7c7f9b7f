"""rddfs from Python: see rddfs-shell(1).

    with rddfs.context("logs") as sc:
        print(sc.textFile("app.log").count())

The packages within are the Python half of the engine, in the order of docs/architecture.md.
"""

import os

TYPE_CHECKING = False  # `typing` is slow to import, and the zygote is in a hurry.
if TYPE_CHECKING:
    from typing import Any

# The folder that holds this package and pyspark, with a final slash.
LIBRARY = os.path.dirname(os.path.dirname(__file__)) + os.sep

# The descriptor on which a zygote or the gateway finds the engine.
ENGINE_SOCKET = 3

_PUBLIC = ["Context", "EngineError", "RDD", "Row", "StorageLevel", "context"]


def __getattr__(name: str) -> "Any":
    """Every package imports this one, so what users see is loaded only when they ask for it."""
    if name not in [*_PUBLIC, "sc"]:
        raise AttributeError(f"module 'rddfs' has no attribute {name!r}")
    import importlib

    public = importlib.import_module("rddfs.interactive.public")
    return public.current_context() if name == "sc" else getattr(public, name)


def __dir__() -> "list[str]":
    return _PUBLIC
