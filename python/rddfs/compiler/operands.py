"""What an expression stands for while a function is being lowered."""

from collections.abc import Callable, Sequence
from typing import Any


class Unsupported(Exception):
    """The function must run in CPython. The text says why, for `explain`."""


class Operand:
    pass


Keywords = dict[str, Operand]
Body = Callable[[Operand], None]


class Register(Operand):
    """A value that is known only when the record is."""

    def __init__(self) -> None:
        self.holds_set = False


class Constant(Operand):
    """Any object that is known now. Only plain data can go into a register."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Items(Operand):
    """A tuple that has not been built, and need not be if it is only unpacked."""

    def __init__(self, *items: Operand) -> None:
        self.items = items


class Lazy(Operand):
    """An iterator. `run(body)` writes the loop that passes each of its items to `body`."""

    def __init__(self, run: Callable[[Body], None]) -> None:
        self.run = run


class Inline(Operand):
    """A function made by the function itself. `call` writes its code in place."""

    def __init__(self, call: Callable[[Sequence[Operand], Keywords], Operand]) -> None:
        self.call = call


NONE = Constant(None)
TRUE = Constant(True)
FALSE = Constant(False)
ZERO = Constant(0)
ONE = Constant(1)
MISSING = Register()  # an argument that was left out, or a variable not yet assigned


def is_none(operand: Operand) -> bool:
    return isinstance(operand, Constant) and operand.value is None


def constant_of(operand: Operand, kinds: type | tuple[type, ...], role: str) -> Any:
    if not isinstance(operand, Constant) or not isinstance(operand.value, kinds):
        raise Unsupported(f"{role} is not a constant")
    return operand.value


def describe(value: object) -> str:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return name if isinstance(name, str) else f"an object of type {type(value).__name__}"
