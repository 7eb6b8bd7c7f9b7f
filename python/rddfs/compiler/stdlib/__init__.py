"""What the machine knows of the standard library, a module for each area.

A handler has the signature of what it stands for, after the graph. It writes instructions that
have no effect, and gives the result. If one of them fails, or the handler raises Unsupported,
CPython does the call instead. So a handler need only be right where it succeeds.

An area has these tables, and imports nothing that a script may not need:

    FUNCTIONS   by "module:path", such as "datetime:datetime.strptime"
    METHODS     by name; the handler is given the receiver first, and fails on another type
    ATTRIBUTES  the same, for attributes that are read
    EXPANSIONS  optional, by path too. These handlers are no attempts: they write operations that
                have their own fallbacks. Each is given the function itself first

An entry may be a list of handlers, which are tried in turn.
"""

import functools
import sys
from types import ModuleType

from rddfs.compiler.stdlib import (addresses, binary, containers, decimals, hashing, numeric, texts,
                                   times, urls)
from rddfs.compiler.stdlib.shorthand import Handler, Handlers, library_name

_AREAS: tuple[ModuleType, ...] = (addresses, binary, containers, decimals, hashing, numeric, texts,
                                  times, urls)


def _listed(handlers: Handlers) -> list[Handler]:
    return handlers if isinstance(handlers, list) else [handlers]


def _resolve(path: str) -> object:
    module, _, names = path.partition(":")
    return functools.reduce(lambda owner, name: getattr(owner, name, None), names.split("."),
                            sys.modules.get(module))


@functools.cache
def _by_name(table: str) -> dict[str, list[tuple[str, Handlers]]]:
    index: dict[str, list[tuple[str, Handlers]]] = {}
    for area in _AREAS:
        for path, entry in getattr(area, table, {}).items():
            index.setdefault(path.replace(":", ".").rpartition(".")[2], []).append((path, entry))
    return index


def _find(table: str, value: object) -> list[Handler]:
    """By identity: a script may define its own function of the same name, even in the module."""
    for path, entry in _by_name(table).get(library_name(value), ()):
        known = _resolve(path)
        if type(known) is type(value) and known == value:
            return _listed(entry)
    return []


def function(value: object) -> list[Handler]:
    return _find("FUNCTIONS", value)


def expansion(value: object) -> Handler | None:
    return next(iter(_find("EXPANSIONS", value)), None)


def spread(value: object, stars: str) -> Handler | None:
    """For a call whose last argument has stars. The handler is given it without them."""
    return containers.SPREADS.get((value, stars)) if type(value) is type else None


def methods(name: str) -> list[Handler]:
    return [each for area in _AREAS for each in _listed(area.METHODS.get(name, []))]


def attributes(name: str) -> list[Handler]:
    return [each for area in _AREAS for each in _listed(area.ATTRIBUTES.get(name, []))]
