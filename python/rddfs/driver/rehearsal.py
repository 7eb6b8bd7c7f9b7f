"""Runs the compiler once in the zygote, so that every driver inherits its tables and warm code."""

import contextlib
import gc
import importlib
from collections.abc import Callable
from typing import Any

from rddfs import compiler
from rddfs.capture.fingerprint import Fingerprint
from rddfs.compiler import Role
from rddfs.compiler.safety import conduct

_ROUNDS = 2
_USUAL_IMPORTS = ("csv", "datetime", "ipaddress", "pathlib", "urllib.parse")

_SAMPLES: list[tuple[Role, Callable[..., Any]]] = [
    (Role.FILTER, lambda row: 0 < row["size"] <= 9 and "x" in row["name"]),
    (Role.MAP, lambda row: (row.time.date(), int(row.text.split(",")[1]), [row.size])),
    (Role.BINARY, lambda a, b: (a[0] + b[0], max(a[1], b[1]))),
]


def rehearse() -> None:
    for name in _USUAL_IMPORTS:
        importlib.import_module(name)
    for role, function in _SAMPLES * _ROUNDS:
        reach = Fingerprint(function)
        own = conduct.of(function, role)
        with contextlib.suppress(compiler.Unsupported):
            compiler.translate(function, role, conduct.effects_of(reach, own), own)
    gc.freeze()
