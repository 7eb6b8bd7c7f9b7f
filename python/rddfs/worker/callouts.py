"""CPython's side of the native machine: its call-outs, its externals, and objects for its values.

engine/native/vm/binding.c, box.c and callout.c call the functions here by name.
"""

import ast
import collections
import enum
import functools
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

from rddfs.capture import instances
from rddfs.capture.references import Reference
from rddfs.observe import observed
from rddfs.worker import fallbacks, groups

Place = tuple[str, int, str]  # a file, a line and a function's name

_CONTAINERS = (list, dict, set, frozenset, collections.Counter, collections.OrderedDict)
_STATELESS = (int, float, complex, str, range, re.Pattern, re.Match, BaseException)
_MAY_CALL_BACK = (collections.defaultdict, functools.partial, map, filter)

_classified: set[type] = set()  # kept, since the engine knows them by their addresses


class _View(enum.IntEnum):
    """enum view"""

    KEYS = 0
    VALUES = 1
    ITEMS = 2


class _Reach(enum.IntFlag):
    """enum object_reach"""

    CONTAINER = 1
    LIBRARY = 2
    USER = 4


class Site(NamedTuple):
    """One operation that CPython does for the machine."""

    text: str  # statements, of which the last may be an expression, in _0, _1 ...
    operands: int  # so many of those are given by the machine
    externals: tuple[int, ...]  # and these externals follow
    scope: int | None  # the external to the function whose globals it has
    places: tuple[Place, ...]  # of the calls that were inlined, the innermost last
    reason: str
    frames: int  # so many of those calls are really made, for the sake of a traceback


class Guard(NamedTuple):
    """What a function's form assumes of something that a worker has its own of."""

    reference: Reference
    describe: Callable[[Any], object]
    expected: object


class Candidates(NamedTuple):
    """Stands for a dict from the addresses of these functions to their numbers."""

    functions: list[Any]


def _follow(external: Any, kept: list[object]) -> Any:
    if type(external) is not Candidates:
        return external.follow() if type(external) is Reference else external
    kept += (functions := [_follow(each, kept) for each in external.functions])
    return {id(each): number for number, each in enumerate(functions)}


class Callouts:
    """Travels in one pickle with its function, whose objects its externals then are."""

    def __init__(self, externals: list[Any], settled: tuple[bool, ...], sites: list[Site],
                 guards: list[Guard]) -> None:
        self.externals = externals
        self.settled = settled  # for each of the first, which the machine has: see binding.h
        self.sites = sites
        self.guards = guards
        self.codes: list[object] = []  # what the engine borrows, or knows by address

    def bind(self) -> bool:
        """Whether the form is right in this process."""
        try:
            self.externals = [_follow(each, self.codes) for each in self.externals]
            return all(guard.describe(guard.reference.follow()) == guard.expected
                       for guard in self.guards)
        except Exception:  # The function meets it again, if it comes that far.
            return False


def externals_of(callouts: Callouts) -> tuple[Any, ...]:
    return len(callouts.sites), callouts.settled, *callouts.externals[:len(callouts.settled)]


@functools.lru_cache(maxsize=4096)
def _compile(text: str, parameters: int, place: Place) -> CodeType:
    """A function that seems to be written at that place, to tracebacks and to logging."""
    path, line, name = place
    tree: Any = ast.parse(f"def f({', '.join(f'_{each}' for each in range(parameters))}): pass")
    body = tree.body[0].body = ast.parse(text).body
    if isinstance(body[-1], ast.Try):
        body = body[-1].handlers[0].body
    if isinstance(body[-1], ast.Expr):
        body[-1] = ast.Return(body[-1].value)
    for node in ast.walk(tree):
        if "lineno" in node._attributes:
            vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    module = compile(tree, path, "exec", dont_inherit=True)
    code = next(each for each in module.co_consts if isinstance(each, CodeType))
    return code.replace(co_name=name)


def code_of(callouts: Callouts, number: int) -> FunctionType:
    site = callouts.sites[number]
    code = _compile(site.text, site.operands + len(site.externals), site.places[-1])
    scope = vars(fallbacks) if site.scope is None else callouts.externals[site.scope].__globals__
    defaults = tuple(callouts.externals[each] for each in site.externals)
    function = FunctionType(code, scope, None, defaults)
    for place in reversed(site.places[-1 - site.frames:-1]):
        given = ", ".join(f"_{each}" for each in range(site.operands))
        code = _compile(f"_{site.operands}({given})", site.operands + 1, place)
        function = FunctionType(code, scope, None, (function,))
    callouts.codes.append(function)
    return function


def raise_from(callouts: Callouts, number: int, exception: BaseException) -> NoReturn:
    """Raises what a site raised, through the frames that the real function would have had."""
    site = callouts.sites[number]
    *outer, last = site.places[:len(site.places) - site.frames]
    call: Any = functools.partial(FunctionType(_compile("raise _0", 1, last), {}), exception)
    for place in reversed(outer):
        call = functools.partial(FunctionType(_compile("_0()", 1, place), {}), call)
    call()
    raise exception


def reason_of(callouts: Callouts, number: int) -> str:
    """Why a site is CPython's, and the innermost line of the user's that leads to it."""
    site = callouts.sites[number]
    own = [f", at {os.path.basename(path)}:{line}" for path, line, _ in site.places
           if not observed.is_installed(path)]
    return site.reason + "".join(own[-1:])


# Externals


class _Contents(enum.IntEnum):
    """enum contents"""

    OPAQUE = 0
    LIST = 1
    DICT = 2
    COUNTER = 3
    OTHER_DICT = 4
    SET = 5
    FROZEN_SET = 6
    INSTANCE = 7
    ACCUMULATOR = 8


_SEQUENCES: dict[type, int] = {list: _Contents.LIST, set: _Contents.SET,
                               frozenset: _Contents.FROZEN_SET}
_MAPPINGS: dict[type, int] = {dict: _Contents.DICT, collections.Counter: _Contents.COUNTER,
                              collections.defaultdict: _Contents.OTHER_DICT,
                              collections.OrderedDict: _Contents.OTHER_DICT}


def contents(value: Any) -> tuple[Any, ...]:
    """What sort of cell can be a copy of it, and that cell's items."""
    kind = type(value)
    if kind in _SEQUENCES:
        return int(_SEQUENCES[kind]), *value
    if kind in _MAPPINGS:
        return int(_MAPPINGS[kind]), *itertools.chain.from_iterable(value.items())
    if hasattr(kind, "__rddfs_lend__") and (totals := value.__rddfs_lend__()):
        return int(_Contents.ACCUMULATOR), *totals
    if instances.kind_of(kind) in ("o", "f", "t") and instances.layout(kind):
        fields = instances.fields_of(value)
        if all(type(name) is str and name.isidentifier() for name in fields):
            return int(_Contents.INSTANCE), instances.describe(kind, fields), *fields.values()
    return (int(_Contents.OPAQUE),)


def set_total(accumulator: Any, total: float, terms: int) -> None:
    accumulator.__rddfs_take_back__(total, terms)


def is_library(value: Any) -> bool:
    """Whether a module, class or function is other than the user's own."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if name is None:
        return not isinstance(value, FunctionType)
    if name == "__main__" or name not in sys.modules:
        return False
    path = getattr(sys.modules[name], "__file__", None)
    return path is None or observed.is_installed(path)


def _is_written_in_python(kind: type) -> bool:
    """Outside the standard library. The compiler may then have looked into its instances."""
    package = str(kind.__module__).partition(".")[0]
    return not is_library(kind) or (package not in sys.stdlib_module_names
                                    and not kind.__flags__ & instances.IMMUTABLE_TYPE
                                    and kind.__name__ not in ("ResultIterable", "Row"))


def reach_of(value: object) -> int:
    """A _Reach, for all objects of its type."""
    kind = type(value)
    _classified.add(kind)
    if kind in _CONTAINERS:
        return _Reach.CONTAINER.value
    if _is_written_in_python(kind) or issubclass(kind, _MAY_CALL_BACK):
        return _Reach.USER.value
    if issubclass(kind, _STATELESS):
        return 0
    runs_code = callable(value) or kind.__name__ == "generator" or kind is ModuleType
    return (_Reach.USER if runs_code or kind is tuple else _Reach.LIBRARY).value


# Objects for the machine's values


def fill(empty: Any, whole: Any) -> Any:
    """Makes an object what another is, which holds it."""
    if isinstance(empty, (list, collections.deque)):
        empty.extend(whole)
    elif isinstance(empty, dict):
        dict.update(empty, whole)
    else:
        state = whole.__reduce_ex__(2)[2]
        for fields in state if type(state) is tuple else (state,):
            for name, field in (fields or {}).items():
                object.__setattr__(empty, name, field)
    return empty


def parse_json(text: str) -> Any:
    return json.loads(text)


def make_range(*bounds: int) -> range:
    return range(*bounds)


def make_view(mapping: dict[Any, Any], view: int) -> Any:
    return getattr(mapping, _View(view).name.lower())()


def make_group(values: list[Any]) -> Any:
    return groups.ResultIterable(values)


def make_counter(counts: dict[Any, int]) -> Any:
    return collections.Counter(counts)


def make_defaultdict(entries: dict[Any, Any], factory: Any) -> Any:
    return collections.defaultdict(factory, entries)


def resume_list(items: Sequence[Any], position: int) -> Iterator[Any]:
    iterator: Any = iter(items)
    iterator.__setstate__(position)
    return iter(iterator)


def resume_backward(items: Sequence[Any], left: int) -> Iterator[Any]:
    iterator: Any = reversed(items)
    iterator.__setstate__(left - 1)
    return iter(iterator) if left <= len(items) else iter(())


def resume(source: Any, given: int) -> Any:
    return itertools.islice(source, given, None) if given else iter(source)
