"""The user's own modules, which functions refer to by name and workers import for themselves.

The driver fingerprints such a module's compiled code. A worker checks that the file still holds
that code, and then imports the very code that it checked.
"""

import dis
import errno
import functools
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name, spec_from_file_location
from types import CodeType, ModuleType

from rddfs.base import channel
from rddfs.capture import bytecode
from rddfs.observe import observed

preloaded: set[str] = set()  # by the zygote, so none of the user's

_checked: dict[str, CodeType] = {}
_fingerprinted: set[str] = set()  # paths


class Module:
    """One of the user's source files, as it is now."""

    def __init__(self, name: str, path: str) -> None:
        self.name = name
        self.path = path
        self.code = _compile(path)
        self.summary = bytecode.Summary(self.code)
        self.digest = self.summary.digest_with_names()

    def imports(self) -> Iterator[str]:
        is_package = os.path.basename(self.path) == "__init__.py"
        return imported_by(self.code, self.name if is_package else self.name.rpartition(".")[0])


def _compile(path: str) -> CodeType:
    with open(path, "rb") as file:
        code: CodeType = compile(file.read(), path, "exec", dont_inherit=True)
    return code


def _locate(name: str) -> ModuleSpec | None:
    """Finds a module without running it or its package."""
    if name in sys.modules:
        spec = getattr(sys.modules[name], "__spec__", None)
        return spec if isinstance(spec, ModuleSpec) else None
    package, _, leaf = name.rpartition(".")
    if not package:
        return None if name in sys.stdlib_module_names else find_spec(name)
    parent = _locate(package)
    if parent is None or parent.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(leaf, list(parent.submodule_search_locations))


def _has_source(spec: ModuleSpec) -> bool:
    """pytest loads source files with a loader of its own."""
    return isinstance(spec.loader, SourceFileLoader) or (
        str(spec.origin).endswith(".py") and os.path.isfile(str(spec.origin)))


def _source_path(name: str) -> str | None:
    """Where the user's module of this name is. None for a library's."""
    spec = _locate(name)
    if spec is None or spec.origin is None or not _has_source(spec):
        return None
    return None if observed.is_installed(spec.origin) else spec.origin


@functools.cache
def _read(name: str, path: str) -> Module | None:
    _fingerprinted.add(path)
    try:
        return Module(name, path)
    except SyntaxError:
        return None  # Whoever does import it gets the error, and the observer sees the file.


def read_afresh() -> None:
    """For a driver that outlives edits."""
    _read.cache_clear()


def imported_by(code: CodeType, package: str) -> Iterator[str]:
    """The names that the import statements anywhere in `code` may ask for."""
    for nested in bytecode.walk(code):
        if dis.opmap["IMPORT_NAME"] not in nested.co_code[::2]:
            continue
        steps = [step for step in dis.get_instructions(nested) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:]):
            if step.opname != "IMPORT_NAME":
                continue
            try:
                name = resolve_name("." * level.argval + step.argval, package)
            except ImportError:
                continue
            yield name
            yield from (f"{name}.{member}" for member in members.argval or ())


def reached_from(names: Iterable[str]) -> list[Module]:
    """The user's modules among `names`, their packages and all that they import, by name."""
    found = []
    seen = {""}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0])
        path = _source_path(name)
        module = _read(name, path) if path else None
        if module:
            found.append(module)
            pending.extend(module.imports())
    return sorted(found, key=lambda module: module.name)


@functools.lru_cache(maxsize=1)
def _users_among(names: tuple[str, ...]) -> list[str]:
    return [name for name in sorted(set(names) - preloaded) if _source_path(name)]


def loaded() -> list[str]:
    """The names of the user's modules that this process has imported."""
    return _users_among(tuple(sys.modules))


def paths_in_use() -> list[str]:
    """Of the user's modules that this process has imported, or that its functions may."""
    return sorted(_fingerprinted.union(filter(None, map(_source_path, loaded()))))


def is_sourceless(name: str) -> bool:
    """Whether this is a module of the user's whose code we cannot read, as in a zip."""
    spec = _locate(name)
    return bool(spec and spec.has_location and spec.origin
                and not _has_source(spec)
                and not observed.is_installed(spec.origin))


def mentioned_in(pickles: Sequence[bytes]) -> tuple[ModuleType, ...]:
    """The user's modules that these bytes may refer to: a pickle spells out their names."""
    return tuple(sys.modules[name] for name in loaded()
                 if any(name.encode() in data for data in pickles))


class _SingleModule:
    """Lets a .py file stand on the import path, as a zip can, without the rest of its folder."""

    def __init__(self, path: str) -> None:
        # runpy asks the hooks about any file, and runs it only if none accepts it.
        if not path.endswith(".py") or path not in sys.path or not os.path.isfile(path):
            raise ImportError(path=path)
        self._path = path

    def find_spec(self, name: str, target: ModuleType | None = None) -> ModuleSpec | None:
        is_ours = f"{name}.py" == os.path.basename(self._path)
        return spec_from_file_location(name, self._path) if is_ours else None


# It lacks only the deprecated methods of importlib.abc, which is slow to import.
sys.path_hooks.append(_SingleModule)  # type: ignore[arg-type]


class _CheckedLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return _checked[self.path]


class _CheckedFinder:
    """Serves checked code, so that an edit between the check and the import cannot slip in."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None,
                  target: ModuleType | None = None) -> ModuleSpec | None:
        if name in sys.builtin_module_names:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin not in _checked:
            return None
        spec.loader = _CheckedLoader(name, spec.origin)
        return spec


def mirrored(path: str, scratch: str) -> str:
    """Where an executor has its copy of a module that it cannot see."""
    return os.path.join(scratch, "mirror") + path


def check(path: str, digest: bytes) -> None:
    """Makes sure that importing the module at `path` runs the code that `digest` stands for."""
    with observed.paused():
        if not os.path.exists(path) and channel.setup.master:
            path = mirrored(path, channel.setup.scratch)
    if path in _checked:
        return
    try:
        with observed.paused():
            code = _compile(path)
    except (OSError, SyntaxError):
        code = None
    if code is None or bytecode.Summary(code).digest_with_names() != digest:
        raise OSError(errno.ESTALE, "the module has changed since the script ran", path)
    if not _checked:
        sys.meta_path.insert(0, _CheckedFinder)
    _checked[path] = code
    observed.vouch(path)
