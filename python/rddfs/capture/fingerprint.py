"""Names a function by all that can alter its results, and by nothing else.

That is its code, constants, defaults and closure, and the globals, classes and user's modules
that it reaches. File names, lines and comments do not count. The names of variables and functions
count only where the code could notice them: through a keyword argument, or by reflection.
Code that looks at tracebacks or its own source depends on the whole text of its file.
"""

import functools
import linecache
import re
import sys
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from rddfs import _engine
from rddfs.capture import bytecode, modules
from rddfs.capture.pickler import SHARED_GENERATOR, Pickler, Reduction, annotations_of
from rddfs.observe import observed

_REFLECTION = {"locals", "vars", "dir", "eval", "exec", "globals", "inspect", "traceback",
               "__name__", "__qualname__", "__code__", "__globals__", "_getframe",
               "__annotations__", "get_type_hints", "__doc__"}
_SOURCE_TEXT = {"inspect", "traceback", "f_lineno", "tb_lineno", "co_firstlineno", "co_filename"}
_OUR_PACKAGES = {"pyspark", "rddfs", "cloudpickle"}
_RANDOM_MODULES = {"random", "_random", "secrets"}
_RANDOM_FUNCTIONS = {"uuid1", "uuid4", "uuid6", "uuid7", "uuid8", "urandom", "getrandom"}
_DYNAMIC_IMPORT = {"import_module", "__import__"}
_CLASS_TRIVIA = {"__slotnames__", "__firstlineno__", "__static_attributes__", "_abc_impl"}
_SCALARS = {type(None), bool, int, float, complex, str, bytes}


def _is_plain(value: Any) -> bool:
    return type(value) in _SCALARS or (type(value) is tuple and all(map(_is_plain, value)))


def _contents(cell: CellType) -> tuple[object, ...]:
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def _names_in(summary: bytecode.Summary) -> set[str]:
    """A string is a name only to code that looks names up."""
    looks_up = summary.names & {"getattr", "attrgetter", "eval", "exec", *_DYNAMIC_IMPORT}
    words = re.findall(r"\w+", " ".join(summary.strings)) if looks_up else ()
    return summary.names.union(words)


def _outward(function: FunctionType, with_source: bool) -> object:
    """What reflection can tell about a function."""
    code = function.__code__
    with observed.paused():
        source = with_source and (code.co_filename, linecache.getlines(code.co_filename))
    return function.__qualname__, function.__doc__, ascii(annotations_of(function)), source


class Fingerprint(Pickler):
    """Walks a value by pickling it. The pickle is only hashed, so it need not be loadable."""

    def __init__(self, value: object) -> None:
        super().__init__()
        self.names: set[str] = set()  # those that its code mentions, or that it refers to
        self.imports: set[str] = set()  # the modules that it refers to, the user's or not
        self.classes: list[type] = []
        self._summaries: list[bytecode.Summary] = []
        self._functions: list[FunctionType] = []
        self._sets: dict[int, tuple[int, object]] = {}
        self._calls_by_keyword = False

        structure = self.dumps(value)
        if self.names & _DYNAMIC_IMPORT:
            self.imports.update(modules.loaded())
        self.modules = modules.reached_from(self.imports)
        self._all_imports = self.imports.union(*(module.imports() for module in self.modules))
        self._all_summaries = self._summaries + [module.summary for module in self.modules]
        for summary in self._all_summaries:
            self.names |= _names_in(summary)

        # Whether it may run code that has not been read here, and which only an observer sees.
        self.is_partial = (bool(self.names & _DYNAMIC_IMPORT)
                           or any(map(modules.is_sourceless, self._all_imports)))

        sources = [(module.name, module.digest) for module in self.modules]
        rest = sources, [one.set_orders for one in self._all_summaries], self._visible_names()
        self.digest = _engine.digest(structure + ascii(rest).encode())

    def codes(self) -> list[CodeType]:
        """All of the user's code that it reaches."""
        return [*(each.__code__ for each in self._functions), *(each.code for each in self.modules)]

    def uses_modules(self) -> bool:
        """Beyond the standard library."""
        packages = {name.partition(".")[0] for name in self.imports}
        return bool(packages - sys.stdlib_module_names - _OUR_PACKAGES)

    def draws_random_numbers(self) -> bool:
        """A field or a key of such a name is no sign of it, but a library's `random` is."""
        return (any(_RANDOM_MODULES.intersection(name.split(".")) for name in self._all_imports)
                or bool(self.names & _RANDOM_FUNCTIONS)
                or ("random" in self.names and self.uses_modules()))

    def persistent_id(self, value: Any) -> object:
        """Spells out sets. Pickle offers no other hook for them."""
        if type(value) is not set and type(value) is not frozenset:
            return None
        if id(value) in self._sets:
            return self._sets[id(value)][0]
        self._sets[id(value)] = (len(self._sets), value)
        if all(map(_is_plain, value)):
            return type(value), repr(bytecode.in_steady_order(list(map(repr, value))))
        return type(value), list(value)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self._record_module(value.__name__)
        elif isinstance(value, type):
            self.classes.append(value)
        elif isinstance(value, TypeVar):
            return str, (value.__name__,)
        elif isinstance(value, CodeType):
            return str, (bytecode.summarize(value).digest_with_names(),)
        elif isinstance(value, functools.partial) and value.keywords:
            self._calls_by_keyword = True
        elif value is SHARED_GENERATOR:
            self.imports.add("random")

        reduction = super().reducer_override(value)
        if reduction is NotImplemented:
            self._record_reference(value)
        elif isinstance(value, FunctionType):
            # As state, what it reaches may lead back to it.
            return FunctionType, (), self._describe(value)
        return reduction

    def reduce_class(self, cls: type, by_value: Reduction) -> Reduction:
        make, arguments, (members, _), *_ = by_value
        kept = [(name, members[name]) for name in sorted(members) if name not in _CLASS_TRIVIA]
        return make, arguments, (cls.__qualname__, kept)

    def _record_module(self, name: str) -> None:
        self.names.update(name.split("."))
        self.imports.add(name)
        self.imports.update(other for other in modules.loaded() if other.startswith(name + "."))

    def _record_reference(self, value: object) -> None:
        module = getattr(value, "__module__", None)
        if isinstance(module, str) and module != "__main__" and module in sys.modules:
            self.imports.add(module)
            self.names.update(module.split("."))
        if isinstance(value, (type, FunctionType, BuiltinFunctionType)):
            self.names.add(value.__name__)

    def _describe(self, function: FunctionType) -> object:
        code, scope = function.__code__, function.__globals__
        summary = bytecode.summarize(code)
        self._summaries.append(summary)
        self._functions.append(function)
        self.names |= _names_in(summary)
        self.imports.update(modules.imported_by(code, scope.get("__package__") or ""))

        # Text goes in as bytes, since pickle tells equal strings apart by their addresses.
        reached = [[scope[name]] if name in scope else name.encode()
                   for name in summary.global_names]
        cells = [_contents(cell) for cell in function.__closure__ or ()]
        return (summary.shape.encode(), reached, cells, function.__defaults__,
                function.__kwdefaults__, function.__dict__)

    def _visible_names(self) -> object:
        summaries = self._all_summaries
        own_names = set[str]().union(*map(_names_in, self._summaries))
        if own_names & (_REFLECTION | _SOURCE_TEXT):
            return ([_outward(each, bool(own_names & _SOURCE_TEXT)) for each in self._functions],
                    [(one.local_names, one.global_names) for one in summaries])

        any_keyword = self._calls_by_keyword or any(one.unpacks_arguments for one in summaries)
        words = self.names.union(*(one.strings for one in summaries))
        return [[name if any_keyword or name in words else "" for name in one.parameters]
                for one in self._summaries]
