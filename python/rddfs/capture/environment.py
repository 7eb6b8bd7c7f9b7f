"""What a script has set up around its functions, and a worker must set up too."""

import os
import sys
from typing import NamedTuple

from rddfs.observe import observed

# Added by SparkContext: SparkFiles' names with their paths, executors' variables, local properties.
files: dict[str, str] = {}
variables: dict[str, str] = {}
properties: dict[str, str] = {}

_inherited = dict(os.environb)
_inherited_path: list[str] = []


class Environment(NamedTuple):
    import_path: list[str]
    variables: dict[str, str]
    files: dict[str, str]
    properties: dict[str, str]
    arguments: list[str] | None  # sys.argv[1:], for a function that may look at it

    def is_default(self) -> bool:
        """Whether install() would change nothing in a new worker, if this is one."""
        return self == (sys.path, {}, {}, {}, None)

    def install(self) -> None:
        sys.path[:] = self.import_path + [path for path in sys.path if path not in self.import_path]
        os.environ.update(self.variables)
        files.update(self.files)
        properties.update(self.properties)
        if self.arguments is not None:
            sys.argv[1:] = self.arguments


class SysWithArguments:
    """Stands for `sys` in a function, since one task may run the functions of several scripts."""

    def __init__(self, arguments: list[str]) -> None:
        vars(self)["argv"] = [sys.argv[0], *arguments]

    def __getattr__(self, name: str) -> object:
        return getattr(sys, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(sys, name, value)


def mark_start(inherited: dict[bytes, bytes] | None = None) -> None:
    """Variables and import paths that differ from now on are the script's own doing."""
    _inherited_path[:] = sys.path
    _inherited.clear()
    _inherited.update(observed.all_variables() if inherited is None else inherited)


def changed_import_path() -> list[str | int]:
    """Empty if the script has left it alone. What it started with is given by position."""
    if sys.path == _inherited_path:
        return []
    return [_inherited_path.index(path) if path in _inherited_path else path for path in sys.path]


def current() -> Environment:
    changed = {os.fsdecode(name): os.fsdecode(text)
               for name, text in observed.all_variables().items() if _inherited.get(name) != text}
    return Environment(list(sys.path), changed | variables, dict(files), dict(properties),
                       sys.argv[1:])
