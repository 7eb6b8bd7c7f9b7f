"""The places where lowered code calls CPython, and the exceptions that need not come from there."""

import enum
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NamedTuple

from rddfs.compiler import constants
from rddfs.compiler.flow import Label
from rddfs.compiler.operands import Collected, Constant, Operand, Spread, describe
from rddfs.compiler.safety import purity, survey
from rddfs.worker import callouts
from rddfs.worker.callouts import Place

_LONGEST_LITERAL = 200


class _Raised(enum.IntEnum):
    """enum raised"""

    UNKNOWN = 0
    VALUE_ERROR = 1
    KEY_ERROR = 2
    INDEX_ERROR = 3
    TYPE_ERROR = 4
    ATTRIBUTE_ERROR = 5
    ZERO_DIVISION_ERROR = 6
    JSON_ERROR = 7
    INVALID_OPERATION = 8


_RAISED = {
    **{each: ("builtins", each.name.title().replace("_", "")) for each in _Raised if each},
    _Raised.JSON_ERROR: ("json", "JSONDecodeError"),
    _Raised.INVALID_OPERATION: ("decimal", "InvalidOperation")}


class Access(enum.IntEnum):
    """enum access"""

    READS = 0
    LIBRARY = 1
    USER = 2


class Catch(NamedTuple):
    """The innermost `try`."""

    label: Label
    caught: int  # a bit for each enum raised whose handler has no use for the exception itself
    is_written: bool = True  # by the user, here or further out
    callers: int = 0  # how many calls it is within


class Handled(NamedTuple):
    """The exception of the innermost `except`, which all that is called from there can see."""

    failure: Operand
    unmade: str = ""  # if it may be a mere number, the key that asks for an object instead


class Context(NamedTuple):
    """Where the code that is being written stands in the user's program."""

    catch: Catch | None = None
    callers: tuple[Place, ...] = ()
    path: str = ""
    name: str = ""
    handled: Handled | None = None

    @property
    def in_try(self) -> bool:
        return self.catch is not None and self.catch.is_written


class Site(NamedTuple):
    """callouts.Site, with constants where that has the numbers of externals."""

    text: str
    externals: Sequence[Constant]
    scope: Constant | None
    places: tuple[Place, ...]
    reason: str
    access: Access
    is_fallback: bool
    caught: int
    frames: int  # so many of its callers are to be in a traceback that is logged


def raised_classes() -> dict[int, type[BaseException]]:
    """By enum raised. What a module that was never imported raises is left to CPython."""
    return {number.value: getattr(sys.modules[module], name)
            for number, (module, name) in _RAISED.items() if module in sys.modules}


def is_code(value: object) -> bool:
    """Whether it is a module, or a function or class with nothing bound to it."""
    if isinstance(value, (type, ModuleType)):
        return True
    owner = getattr(value, "__self__", None)
    return (type(value).__name__ in ("function", "builtin_function_or_method", "method",
                                     "method_descriptor", "wrapper_descriptor", "ufunc")
            and (owner is None or isinstance(owner, (type, ModuleType))))


def reason_for(text: str, operands: Sequence[Operand]) -> str:
    """For a call-out of this text, with each function and class in it named."""
    def word(operand: Operand) -> str:
        if not isinstance(operand, Constant) or not callable(operand.value):
            return "_"
        module = purity.module_of(operand.value)
        return ("" if module in ("builtins", "main__") else module + ".") + describe(operand.value)

    words = list(map(word, operands))
    if text.startswith("{0}(") and words[0] != "_":
        return f"it calls {words[0]}"
    return "it needs CPython for " + text.format(*words).replace("\n", "; ")


def while_handling(text: str, place: int) -> str:
    """The same text, run as in a handler of the exception that is that operand."""
    raised = f"{{{place}}}"
    lines = [f"{raised}.__traceback__ = {raised}.__traceback__.tb_next", *text.splitlines()]
    return f"try: raise {raised}\nexcept BaseException:\n " + "\n ".join(lines)


def _literal(operand: Operand) -> str | None:
    if not isinstance(operand, Constant) or not constants.is_plain(operand.value):
        return None
    text = repr(operand.value)
    return f"({text})" if len(text) <= _LONGEST_LITERAL and "inf" not in text else None


class Spelling(NamedTuple):
    """The operands of a site, as its text has them."""

    words: list[str]
    given: list[Operand]  # by the machine
    externals: list[Constant]  # which CPython has already
    runs_user_code: bool


def spell(operands: Sequence[Operand]) -> Spelling:
    def bare(operand: Operand) -> Operand:
        if isinstance(operand, Spread):
            return bare(operand.value)
        return operand.items if isinstance(operand, Collected) else operand

    cores = [each for each in map(bare, operands) if _literal(each) is None]
    externals = [each for each in cores if isinstance(each, Constant) and is_code(each.value)]
    given = [each for each in cores if each not in externals]
    names = {each: f"_{number}" for number, each in enumerate([*given, *externals])}

    def word(operand: Operand) -> str:
        if isinstance(operand, Spread):
            return operand.stars + word(operand.value)
        if isinstance(operand, Collected):
            return f"iter({word(operand.items)})"
        return _literal(operand) or names[operand]

    def is_pure_library(value: object) -> bool:
        # A library's closure or a class method of the user's may hold anything.
        return (not survey.is_readable(value) and not getattr(value, "__closure__", None)
                and callouts.is_library(getattr(value, "__self__", None) or int))

    return Spelling(list(map(word, operands)), given, externals,
                    not all(is_pure_library(each.value) for each in externals))
