"""Tells each evaluation of the steps that earlier ones have had.

A function keeps the values that it had at its first action, as in a script. It is captured again
only if a function, class or module that it uses has been defined again, or if that action failed.
"""

import dataclasses
import linecache
import os
import secrets
import sys
import time
from collections.abc import Sequence
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from rddfs.capture import bytecode, modules
from rddfs.capture.fingerprint import Fingerprint
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function

_UNDEFINED = object()


class EditedModule(Exception):
    pass


class _ImportTimes:
    """A finder that finds nothing, and notes when each module is imported or reloaded."""

    def __init__(self) -> None:
        self._start = time.time_ns()
        self._times: dict[str, int] = {}
        self._as_imported: dict[str, tuple[int, bytes]] = {}

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        self._times[name] = time.time_ns()

    def check(self, module: modules.Module) -> None:
        """Workers import the file, while the compiler reads the objects that are here."""
        state = self._times.get(module.name, self._start), module.digest
        if module.name not in sys.modules or os.stat(module.path).st_ctime_ns <= state[0]:
            self._as_imported[module.name] = state
        elif self._as_imported.get(module.name) != state:
            raise EditedModule(f"{module.path} has changed since it was imported; "
                               f"call importlib.reload({module.name})")
        linecache.checkcache(module.path)


_imports = _ImportTimes()


def watch_imports() -> None:
    if _imports not in sys.meta_path:
        sys.meta_path.insert(0, _imports)


class _Definitions(Fingerprint):
    def __init__(self, function: object) -> None:
        super().__init__(function)
        self.bindings = [
            (each.__globals__, name, value) for each in self._functions
            for name in bytecode.summarize(each.__code__).global_names
            for value in [each.__globals__.get(name, _UNDEFINED)]
            if value is _UNDEFINED or callable(value) or isinstance(value, ModuleType)]


@dataclasses.dataclass
class _Capture:
    """What a step's functions were captured from."""

    parents: list[object]  # their tokens
    bindings: list[tuple[dict[str, Any], str, object]]
    digests: dict[str, bytes]  # of modules
    token: object = dataclasses.field(default_factory=object)

    def holds(self, parents: list[object], found: list[modules.Module]) -> bool:
        return (parents == self.parents
                and all(scope.get(name, _UNDEFINED) is was for scope, name, was in self.bindings)
                and {module.name: module.digest for module in found} == self.digests)


_captures: WeakKeyDictionary[Step, _Capture] = WeakKeyDictionary()
_serials: WeakKeyDictionary[Step, int] = WeakKeyDictionary()


def was_sent(step: Step) -> bool:
    return step in _captures


class Resender:
    """plan.Resender, for one evaluation. Its steps forget that at the end of the `with` block."""

    def __init__(self) -> None:
        self._told: set[Step] = set()
        self._captured: list[Step] = []

    def __enter__(self) -> None:
        modules.read_afresh()

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self.end(has_failed=failure is not None)

    def end(self, has_failed: bool = False) -> None:
        for step in self._told:
            step.forget()
        for step in self._captured if has_failed else ():
            _captures.pop(step, None)
        self._told, self._captured = set(), []

    def note(self, step: Step) -> None:
        self._told.add(step)

    def serial(self, step: Step) -> int:
        return _serials.setdefault(step, secrets.randbits(63))

    def review(self, step: Step, functions: Sequence[Function]) -> None:
        parents = [_captures[each].token for each in step.parents if each in _captures]
        if capture := _captures.get(step):
            found = modules.reached_from(capture.digests)
            for module in found:
                _imports.check(module)
            if capture.holds(parents, found):
                return

        reaches = [_Definitions(each.function) for each in functions]
        found = [module for reach in reaches for module in reach.modules]
        for module in found:
            _imports.check(module)
        for function in functions:
            function.release()
        self._captured.append(step)
        _captures[step] = _Capture(parents, [one for reach in reaches for one in reach.bindings],
                                   {module.name: module.digest for module in found})
