"""What the machine knows of the standard library, a module for each area.

A handler has the signature of what it stands for, after the graph. It writes instructions that
have no effect, and gives the result. If one of them fails, or the handler raises Unsupported,
CPython does the call instead. So a handler need only be right where it succeeds.

An area has these tables, and imports nothing that a script may not need:

    FUNCTIONS   by "module:path", such as "datetime:datetime.strptime"
    METHODS     by name; the handler is given the receiver first, and fails on another type
    ATTRIBUTES  the same, for attributes that are read
"""

import functools
import sys
from types import ModuleType

from rddfs.compiler.stdlib import addresses, binary, decimals, hashing, numeric, texts, times, urls
from rddfs.compiler.stdlib.shorthand import Handler, library_name

_AREAS: tuple[ModuleType, ...] = (addresses, binary, decimals, hashing, numeric, texts, times, urls)


def _resolve(path: str) -> object:
    module, _, names = path.partition(":")
    return functools.reduce(lambda owner, name: getattr(owner, name, None), names.split("."),
                            sys.modules.get(module))


@functools.cache
def _by_name() -> dict[str, list[tuple[str, Handler]]]:
    index: dict[str, list[tuple[str, Handler]]] = {}
    for area in _AREAS:
        for path, handler in area.FUNCTIONS.items():
            index.setdefault(path.replace(":", ".").rpartition(".")[2], []).append((path, handler))
    return index


def function(value: object) -> Handler | None:
    """By identity: a script may define its own function of the same name, even in the module."""
    for path, handler in _by_name().get(library_name(value), ()):
        known = _resolve(path)
        if type(known) is type(value) and known == value:
            return handler
    return None


def methods(name: str) -> list[Handler]:
    return [area.METHODS[name] for area in _AREAS if name in area.METHODS]


def attributes(name: str) -> list[Handler]:
    return [area.ATTRIBUTES[name] for area in _AREAS if name in area.ATTRIBUTES]
