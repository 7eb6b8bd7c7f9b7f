"""What an expression stands for while a function is being lowered."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from rddfs.capture.references import Reference


class Unsupported(Exception):
    """CPython must do it: the call, or failing that the whole function. The text says why."""


class Operand:
    pass


Keywords = dict[str, Operand]
Body = Callable[[Operand], None]


class Register(Operand):
    """A value that is known only when the record is."""

    _serials = itertools.count()

    def __init__(self, *, is_bool: bool = False, is_record: bool = False,
                 cls: "Constant | None" = None) -> None:
        self.serial = next(self._serials)
        self.is_bool = is_bool
        self.is_record = is_record  # probably; it only orders attempts
        self.cls = cls  # of the instance that it holds, if that is known; it then never changes


class Constant(Operand):
    """An object that is known now. What can change in it is still read only with the record."""

    def __init__(self, value: Any, reference: Reference | None = None) -> None:
        self.value = value
        self.reference = reference  # if a worker has its own, and not the pickled one


class Items(Operand):
    """A tuple that has not been built, and need not be if it is only unpacked."""

    def __init__(self, *items: Operand) -> None:
        self.items = items


class Spread(Operand):
    """An argument after * or **."""

    def __init__(self, value: Operand, stars: str) -> None:
        self.value = value
        self.stars = stars


class Virtual(Operand):
    """An object that is never made, unless it has to go where only a real one can."""

    what = "an object"

    def __init__(self, make: Callable[[], Operand] | None) -> None:
        self.make = make
        self.variable: str | None = None  # that it was last assigned to


class Lazy(Virtual):
    """An iterator. `run(body)` writes the loop that passes each of its items to `body`."""

    what = "an iterator"

    def __init__(self, run: Callable[[Body], None], make: Callable[[], Operand] | None = None, *,
                 resumes: bool = False) -> None:
        super().__init__(make)
        self.run = run
        self.resumes = resumes  # a second loop goes on where the first left off
        self.delegate: Callable[[object], bool] | None = None  # see Statements._delegates
        self.depth: int | None = None  # of the loops around its making; None once it is used


class Inline(Virtual):
    """A function made by the function itself. `call` writes its code in place."""

    what = "a function"

    def __init__(self, call: Callable[[Sequence[Operand], Keywords], Operand],
                 make: Callable[[], Operand] | None = None, *, gives_fresh: bool = False) -> None:
        super().__init__(make)
        self.call = call
        self.takes_spreads = False
        self.gives_fresh = gives_fresh  # it takes nothing, and only builds the same new value


class Folded(Virtual):
    """A new object that could change, whose contents are known now."""

    def __init__(self, value: Any, make: Callable[[], Operand]) -> None:
        super().__init__(make)
        self.value = value


class Collected(Operand):
    """An iterator whose items are in a list by now, for a callee that takes them all."""

    def __init__(self, items: Operand) -> None:
        self.items = items


NONE = Constant(None)
TRUE = Constant(True)
FALSE = Constant(False)
ZERO = Constant(0)
ONE = Constant(1)
MISSING = Register()  # an argument that was left out, or a variable not yet assigned


def is_none(operand: Operand) -> bool:
    return isinstance(operand, Constant) and operand.value is None


def constant_of(operand: Operand, kinds: type | tuple[type, ...], role: str) -> Any:
    if (not isinstance(operand, Constant) or not isinstance(operand.value, kinds)
            or isinstance(operand.value, (list, dict, set))):
        raise Unsupported(f"{role} is not a constant")
    return operand.value


def describe(value: object) -> str:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    return name if isinstance(name, str) else f"an object of type {type(value).__name__}"
