"""Loads our `pyspark` without shadowing an installed one.

Pickles name our classes by that name, here as in workers. So if there is another PySpark, ours has
its place in sys.modules only for as long as a call of ours lasts.
"""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from types import ModuleType

from rddfs import LIBRARY

_hidden: dict[str, ModuleType] = {}  # whichever of the two is not in sys.modules
_is_hidden = False  # ours


def _is_another_installed() -> bool:
    spec = importlib.util.find_spec("pyspark")
    return bool(spec and spec.origin and not spec.origin.startswith(LIBRARY))


def _swap() -> None:
    global _hidden, _is_hidden
    names = [name for name in list(sys.modules) if name.partition(".")[0] == "pyspark"]
    leaving = {name: sys.modules.pop(name) for name in names}
    sys.modules.update(_hidden)
    _hidden, _is_hidden = leaving, not _is_hidden


def load(shadows: bool = False) -> None:
    """After this, and within visible(), `import pyspark` gives ours."""
    global _is_hidden
    if any(getattr(modules.get("pyspark"), "__path__", None) == [LIBRARY + "pyspark"]
           for modules in (sys.modules, _hidden)):
        return

    has_namesake = _is_hidden = not shadows and _is_another_installed()
    spec = PathFinder.find_spec("pyspark", [LIBRARY])
    assert spec and spec.loader
    with visible():
        module = sys.modules["pyspark"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    if has_namesake:
        sys.meta_path.remove(module.MissingPackages)  # It would answer for the other's modules too.


@contextlib.contextmanager
def visible() -> Iterator[None]:
    if not _is_hidden:
        yield
        return
    _swap()
    try:
        yield
    finally:
        _swap()
