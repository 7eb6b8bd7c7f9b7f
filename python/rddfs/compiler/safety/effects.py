"""What a user's code may change, as far as its bytecode shows, and which objects it can get at.

A variable or attribute is a constant to the compiler only if no code assigns to its name.
"""

import dis
import functools
import gc
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from rddfs.capture import bytecode, references
from rddfs.worker import callouts

_ASSIGNMENTS = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR"}
_ITEM_CHANGES = {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE"}
_CHANGING_NAMES = frozenset("""add append appendleft clear difference_update discard extend insert
    intersection_update move_to_end pop popitem popleft remove reverse setdefault sort subtract
    symmetric_difference_update update next heapify heappop heappush heappushpop heapreplace insort
    insort_left insort_right shuffle setitem delitem iadd iconcat ior __setitem__ __delitem__
    __iadd__ defaultdict Random setattr delattr exec eval reload""".split())
_SETS_ATTRIBUTES = {"setattr", "delattr", "__setattr__", "vars", "__dict__"}
_SETS_ANYTHING = {"globals", "__globals__", "exec", "reload", "cell_contents", "patch"}
_INITIALISES_AGAIN = "<calls __init__>"  # among the names
_FORCES_ATTRIBUTES = {"__setattr__", "__delattr__", "__setstate__", "__set__", _INITIALISES_AGAIN}
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range, CodeType})


class Effects(NamedTuple):
    assigned: frozenset[str] = frozenset()  # globals, free variables and attributes
    augmented: frozenset[str] = frozenset()  # variables that are assigned only by +=
    initialised: frozenset[str] = frozenset()  # attributes of `self` that an __init__ assigns
    names: frozenset[str] = frozenset()  # all that it mentions
    changes_items: bool = False
    imports: bool = False
    compares: bool = False  # with `is`, to anything but None
    is_opaque: bool = False  # it runs code that has not been read
    changed: frozenset[int] = frozenset()  # the ids of outside objects
    installed: frozenset[CodeType] = frozenset()  # what has been read of installed packages

    def __or__(self, other: "Effects") -> "Effects":
        return Effects(self.assigned | other.assigned, self.augmented | other.augmented,
                       self.initialised | other.initialised, self.names | other.names,
                       self.changes_items or other.changes_items, self.imports or other.imports,
                       self.compares or other.compares, self.is_opaque or other.is_opaque,
                       self.changed | other.changed, self.installed | other.installed)

    def changing(self, objects: Iterable[int]) -> "Effects":
        return self._replace(changed=self.changed.union(objects))

    def may_change(self, objects: frozenset[int]) -> bool:
        return bool(self.names & _SETS_ANYTHING or "eval" in self.names
                    or not self.changed.isdisjoint(objects))

    @property
    def changes(self) -> bool:
        """Whether it may change any object, its own or not."""
        return bool(self.changes_items or self.assigned or self.augmented
                    or self.names & _CHANGING_NAMES)

    @property
    def sets_attributes(self) -> bool:
        return bool(self.assigned or self.names & {"setattr", "delattr"})

    @property
    def forces_attributes(self) -> bool:
        """Whether it may set them even in a frozen dataclass."""
        return bool(self.names & _FORCES_ATTRIBUTES
                    or self.names & {"vars", "__dict__"} and self.changes)

    def may_assign(self, name: str, value: object, is_attribute: bool) -> bool:
        """`is_attribute` says whether its owner could be given to setattr()."""
        if name in self.augmented and not hasattr(type(value), "__rddfs_lend__"):
            return True  # An accumulator's += gives the accumulator.
        if is_attribute and name in self.initialised and _INITIALISES_AGAIN in self.names:
            return True
        is_code = callable(value) or isinstance(value, (ModuleType, property, classmethod))
        return bool(name in self.assigned or self.names & _SETS_ANYTHING
                    or is_attribute and not is_code and self.names & _SETS_ATTRIBUTES)


ANYTHING = Effects(names=frozenset({"globals"}))


def _is_self(step: dis.Instruction, code: CodeType) -> bool:
    loaded = step.argval[-1] if isinstance(step.argval, tuple) and step.argval else step.argval
    return (code.co_name in ("__init__", "__post_init__") and "LOAD_" in step.opname
            and "CONST" not in step.opname and (loaded,) == code.co_varnames[:1])


def _of_one(code: CodeType) -> Effects:
    assigned: set[str] = set()
    augmented: set[str] = set()
    initialised: set[str] = set()
    changes_items = False
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for before, step in zip(steps, steps[1:]):
        is_free = step.opname in ("STORE_DEREF", "DELETE_DEREF") and step.argval in code.co_freevars
        if step.opname == "STORE_ATTR" and _is_self(before, code):
            initialised.add(step.argval)
        elif step.opname in _ASSIGNMENTS or is_free:
            by_addition = before.argrepr == "+=" and step.opname != "STORE_ATTR"
            (augmented if by_addition else assigned).add(step.argval)
        elif step.opname == "BINARY_OP" and step.argrepr.endswith("="):
            changes_items |= before.opname not in ("LOAD_CONST", "LOAD_SMALL_INT")
        changes_items |= step.opname in _ITEM_CHANGES

    names = frozenset(bytecode.names_in(code))
    if bytecode.is_generated(code) and code.co_name == "__init__":
        initialised.update(each for each in code.co_consts if type(each) is str)
    if any(type(each) is tuple and "exc_info" in each for each in code.co_consts):
        names |= {"exc_info"}  # the keyword of logging
    if names & _SETS_ATTRIBUTES:
        assigned.update(each for each in code.co_consts if type(each) is str)
    if "__init__" in names and code.co_name != "__init__":
        names |= {_INITIALISES_AGAIN}
    return Effects(frozenset(assigned), frozenset(augmented), frozenset(initialised), names,
                   changes_items, any(step.opname == "IMPORT_NAME" for step in steps),
                   any(step.opname == "IS_OP" and before.argval is not None
                       for before, step in zip(steps, steps[1:])))


@functools.lru_cache(maxsize=1024)
def _of_code(code: CodeType) -> Effects:
    return functools.reduce(Effects.__or__, map(_of_one, bytecode.walk(code)))


def of(codes: Iterable[CodeType], names: Iterable[str]) -> Effects:
    return functools.reduce(Effects.__or__, map(_of_code, codes), Effects(names=frozenset(names)))


def _parts_of_function(function: FunctionType, found: dict[object, Any]) -> list[Any]:
    names = {name for code in bytecode.walk(function.__code__) for name in code.co_names}
    scope = function.__globals__
    found.update({(id(scope), name): name for name in names & scope.keys()})
    found.update({(id(cell), name): name for name, cell
                  in zip(function.__code__.co_freevars, function.__closure__ or ())})
    return [*(scope[name] for name in names & scope.keys()), *(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).values(), *vars(function).values(),
            *gc.get_referents(*function.__closure__ or ())]


def state_of(root: object) -> dict[object, Any]:
    """What it could have in common with another function.

    That is objects that can change, by their ids; the names of variables, by their places; and
    those modules and broadcasts of which a process has only one, by their names.
    """
    found: dict[object, Any] = {}
    seen: dict[int, object] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if type(value) in _SCALARS or id(value) in seen:
            continue
        seen[id(value)] = value
        if references.is_importable(value):
            if not callouts.is_library(value):
                found["module"] = value  # They may import each other.
        elif hasattr(type(value), "__rddfs_constant__"):
            found[f"broadcast {id(value)}"] = value
        elif isinstance(value, FunctionType):
            pending += _parts_of_function(value, found)
        elif isinstance(value, type):
            found[id(value)] = value
            pending += *value.__bases__, *(member for name, member in vars(value).items()
                                           if callable(member) or not name.startswith("__"))
        elif not hasattr(type(value), "__rddfs_lend__"):
            if type(value).__hash__ in (None, object.__hash__) and not callable(value):
                found[id(value)] = value
            parts = gc.get_referents(value)
            if not _SCALARS.issuperset(map(type, parts)):  # so that a large table takes no loop
                pending += parts
    return found
