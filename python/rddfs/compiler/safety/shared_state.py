"""Which members of the user's classes and modules can see what a function has changed.

A later step may reach those by name alone, as in `hit.label()`. Its answer then depends on that
function's having run, so records that were stored will not do.
"""

from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from rddfs.capture import bytecode
from rddfs.compiler.safety import survey
from rddfs.compiler.safety.effects import Effects

_CONSTRUCTORS = frozenset({"__new__", "__init__", "__post_init__"})


def _members(owners: Iterable[type | ModuleType]) -> Iterator[tuple[str, Any]]:
    for owner in owners:
        if not survey.is_installed(owner):
            fields = getattr(owner, "__dataclass_fields__", ())
            yield from ((name, member) for name, member in vars(owner).items()
                        if name not in fields and name not in _CONSTRUCTORS)


def _function_in(member: Any) -> FunctionType | None:
    for attribute in "fget", "func", "__func__", "__wrapped__":
        if hasattr(type(member), "__get__") and hasattr(member, attribute):
            member = getattr(member, attribute)
    is_written = type(member) is FunctionType and not bytecode.is_generated(member.__code__)
    return member if is_written and not survey.is_installed(member) else None


def names_in(owners: Iterable[type | ModuleType]) -> set[str]:
    """Of all their members that are not fields."""
    return {name for name, member in _members(owners)
            if _function_in(member) or not name.startswith("__") and not hasattr(member, "__set__")}


def affected(owners: Iterable[type | ModuleType], effects: Effects) -> set[str]:
    """The names of the members that are changed, or that mention something which is."""
    owners = list(owners)
    members = list(_members(owners))
    scopes = {id(function.__globals__): function.__globals__ for _, member in members
              if (function := _function_in(member))}
    named = members + [each for scope in scopes.values() for each in scope.items()]

    found = {name for name, value in named
             if id(value) in effects.changed or name in effects.assigned | effects.augmented
             and not hasattr(value, "__set__")}
    mentions = [(name, bytecode.summarize(function.__code__).names) for name, value in named
                if (function := _function_in(value))]
    while more := {name for name, names in mentions if name not in found and names & found}:
        found |= more
    return found & names_in(owners)
