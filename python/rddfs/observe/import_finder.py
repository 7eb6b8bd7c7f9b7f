"""Makes an import depend on the module that it finds, and on whatever would take its place.

Left to itself, the import system lists whole folders, and a script must not depend on which other
scripts exist.
"""

import functools
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from rddfs.observe import observed
from rddfs.observe.observed import Access

_plain_find_spec = PathFinder.find_spec


def install() -> None:
    """In place, since some packages look for PathFinder itself in sys.meta_path."""
    setattr(PathFinder, "find_spec", staticmethod(_find_spec))


@functools.cache
def _watch_site(folder: str) -> None:
    observed.report(Access.LIST, folder)


def _candidates(folder: str, stem: str) -> list[str]:
    if os.path.isdir(folder):
        return [stem + ".py", stem, os.path.join(stem, "__init__.py")]

    # A single module, a zip or a folder inside one; or nothing yet.
    existing = folder
    while existing != os.sep and not os.path.exists(existing):
        existing = os.path.dirname(existing)
    return [existing if os.path.isfile(existing) else folder]


def _find_spec(fullname: str, path: Sequence[str] | None = None,
               target: ModuleType | None = None) -> ModuleSpec | None:
    watched = []
    with observed.paused():
        spec = _plain_find_spec(fullname, path, target)
        origin = observed.absolute(spec.origin) if spec and spec.origin else ""

        for entry in sys.path if path is None else path:
            folder = observed.absolute(entry) if isinstance(entry, str) else ""
            stem = os.path.join(folder, fullname.rpartition(".")[2])
            if folder in observed.SITES:
                _watch_site(folder)
            elif folder and not observed.is_installed(folder):
                watched += _candidates(folder, stem)
            if origin.startswith((stem + ".", stem + os.sep)):
                break

    observed.report_all(Access.OPEN, [(os.O_RDONLY, each) for each in [*watched, origin] if each])
    return spec
