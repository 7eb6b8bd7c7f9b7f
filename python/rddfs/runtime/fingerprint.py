"""Names a function by all that can alter its results, and by nothing else.

That is its code, constants, defaults and closure, and the globals, classes and user's modules
that it reaches. File names, lines and comments never count. The names of variables and functions
count only where the code could notice them: through a keyword argument, or by reflection.
"""

import functools
import sys
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from rddfs import _engine
from rddfs.runtime import bytecode, modules
from rddfs.runtime.pickler import SHARED_GENERATOR, Pickler, Reduction

_REFLECTION = {"locals", "vars", "dir", "eval", "exec", "globals", "inspect", "traceback",
               "__name__", "__qualname__", "__code__", "__globals__", "_getframe"}
_DYNAMIC_IMPORT = {"import_module", "__import__"}
_CLASS_TRIVIA = {"__slotnames__", "__firstlineno__", "__static_attributes__", "_abc_impl"}
_SCALARS = {type(None), bool, int, float, complex, str, bytes}

_summarize = functools.lru_cache(maxsize=1024)(bytecode.Summary)


def _is_plain(value: Any) -> bool:
    return type(value) in _SCALARS or (type(value) is tuple and all(map(_is_plain, value)))


def _contents(cell: CellType) -> tuple[object, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


class Fingerprint(Pickler):
    """Walks a value by pickling it. The pickle is only hashed, so it need not be loadable."""

    def __init__(self, value: object) -> None:
        super().__init__()
        self.words: set[str] = set()  # the names and strings that its code mentions
        self.imports: set[str] = set()  # the modules that it refers to, the user's or not
        self._summaries: list[bytecode.Summary] = []
        self._function_names: list[str] = []
        self._sets: dict[int, tuple[int, object]] = {}
        self._calls_by_keyword = False

        structure = self.dumps(value)
        if self.words & _DYNAMIC_IMPORT:
            self.imports.update(modules.loaded())
        self.modules = modules.reached_from(self.imports)
        for module in self.modules:
            self.words |= module.summary.words
        sources = [(module.name, module.digest) for module in self.modules]
        self.digest = _engine.digest(structure + ascii((sources, self._visible_names())).encode())

    def persistent_id(self, value: Any) -> object:
        """Puts sets in order. Pickle offers no other hook for them."""
        if type(value) is not set and type(value) is not frozenset:
            return None
        if id(value) in self._sets:
            return self._sets[id(value)][0]
        self._sets[id(value)] = (len(self._sets), value)
        if all(map(_is_plain, value)):
            return type(value), repr(sorted(map(repr, value)))
        return type(value), list(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self._note_module(value.__name__)
        elif isinstance(value, TypeVar):
            return str, (value.__name__,)
        elif isinstance(value, CodeType):
            return str, (_summarize(value).digest_with_names(),)
        elif isinstance(value, functools.partial) and value.keywords:
            self._calls_by_keyword = True
        elif value is SHARED_GENERATOR:
            self.words.add("random")

        reduction = super().reducer_override(value)
        if reduction is NotImplemented:
            self._note_reference(value)
        elif isinstance(value, FunctionType):
            # As state, what it reaches may lead back to it.
            return FunctionType, (), self._describe(value)
        return reduction

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        make, arguments, (members, _), *_ = by_value
        kept = [(name, members[name]) for name in sorted(members) if name not in _CLASS_TRIVIA]
        return make, arguments, (cls.__qualname__, kept)

    def _note_module(self, name: str) -> None:
        self.words.update(name.split("."))
        self.imports.add(name)
        self.imports.update(other for other in modules.loaded() if other.startswith(name + "."))

    def _note_reference(self, value: object) -> None:
        module = getattr(value, "__module__", None)
        if isinstance(module, str) and module != "__main__" and module in sys.modules:
            self.imports.add(module)
            self.words.update(module.split("."))
        if isinstance(value, type):
            self.words.add(value.__name__)

    def _describe(self, function: FunctionType) -> object:
        code, scope = function.__code__, function.__globals__
        summary = _summarize(code)
        self._summaries.append(summary)
        self._function_names.append(function.__qualname__)
        self.words |= summary.words
        self.imports.update(modules.imported_by(code, scope.get("__package__") or ""))

        # Text goes in as bytes, since pickle tells equal strings apart by their addresses.
        reached = [[scope[name]] if name in scope else name.encode()
                   for name in summary.global_names]
        cells = [_contents(cell) for cell in function.__closure__ or ()]
        return (summary.shape.encode(), reached, cells, function.__defaults__,
                function.__kwdefaults__, function.__dict__)

    def _visible_names(self) -> object:
        summaries = self._summaries + [module.summary for module in self.modules]
        if any(summary.words & _REFLECTION for summary in self._summaries):
            return self._function_names, [(one.local_names, one.global_names) for one in summaries]
        any_keyword = self._calls_by_keyword or any(one.unpacks_arguments for one in summaries)
        return [[name if any_keyword or name in self.words else "" for name in one.parameters]
                for one in self._summaries]
