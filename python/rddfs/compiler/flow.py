"""A flow graph of instructions, and what each variable is known to hold along the way."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rddfs.compiler.operands import MISSING, Operand, Register, Unsupported

if TYPE_CHECKING:
    from rddfs.compiler.sites import Site

_MOST_INSTRUCTIONS = 12000
_MOST_WRITTEN = 3 * _MOST_INSTRUCTIONS  # with those that are taken back
MOST_OPERANDS = 64

_NEVER_FAIL = frozenset("""jump move loop catch yield finish return read bound is_none is_class pair
    build_tuple build_list build_instance defaultdict""".split())


class Variable:
    """A name in one inlined call."""

    def __init__(self, key: str, name: str, depth: int, clearing: "Instruction") -> None:
        self.key = key  # the same in every lowering of the function
        self.name = name
        self.depth = depth  # of the loops around its call
        self.clearing = clearing  # turned into a move if it may be read unbound
        self.register = Register()
        self.volatile = False  # := or a nested function may change it within an expression
        self.steady = False  # it is assigned at most once
        self.may_be_unbound = False  # again, by an `except ... as`
        self.ever_virtual = False
        self.register_was_read = False


Known = dict[Variable, Operand]  # shared between labels, and so never changed


class Instruction:
    """Named as in engine/native/vm/program.h, or after a primitive. A label is a "jump"."""

    __slots__ = ("name", "operands", "out", "next", "other", "fail", "site", "known", "in_loop")

    def __init__(self, name: str = "jump", operands: Sequence[Operand] = (),
                 out: Register | None = None) -> None:
        self.name = name
        self.operands = operands  # registers and constants
        self.out = out
        self.next: Instruction | None = None
        self.other: Instruction | None = None  # where a test that does not hold leads
        self.fail: Instruction | None = None
        self.site: Site | None = None
        self.known: Known | None = None  # of a label: on all the ways to it so far
        self.in_loop = False


Label = Instruction


class Flow:
    def __init__(self) -> None:
        self.entry = Instruction()
        self.known: Known = {}  # the variables that are sure to be bound here
        self.depth = 0  # of loops
        self.on_failure: Label | None = None  # set within an attempt
        self._size = self._written = 0
        self._tail: Instruction | None = self.entry

    @property
    def reachable(self) -> bool:
        return self._tail is not None

    @property
    def is_large(self) -> bool:
        """Whether code that is only a guess should be left out, to keep room for the rest."""
        return self._size > _MOST_INSTRUCTIONS // 2 or self._written > _MOST_WRITTEN // 2

    def append(self, name: str, operands: Sequence[Operand], out: Register | None,
               fail: Label | None) -> Instruction:
        self._size += 1
        self._written += 1
        if (self._size > _MOST_INSTRUCTIONS or self._written > _MOST_WRITTEN
                or len(operands) > MOST_OPERANDS):
            raise Unsupported("it is too large")
        instruction = Instruction(name, operands, out)
        instruction.in_loop = self.depth > 0
        if self._tail:
            instruction.fail = fail and self.reach(fail)
            self._tail.next = self._tail = instruction
        return instruction

    def append_native(self, name: str, operands: Sequence[Operand],
                      out: Register | None) -> Instruction:
        if name in _NEVER_FAIL:
            return self.append(name, operands, out, None)
        if self.on_failure is None:
            raise Unsupported(f"the compiler has no fallback for {name}")
        return self.append(name, operands, out, self.on_failure)

    def stop(self) -> None:
        """Nothing follows the last instruction."""
        self._tail = None

    def reach(self, label: Label) -> Label:
        if self._tail:
            label.known = self.known if label.known is None else _agree(label.known, self.known)
        return label

    def jump(self, label: Label) -> None:
        if self._tail:
            self._tail.next = self.reach(label)
        self._tail = None

    def place(self, label: Label) -> None:
        self.jump(label)
        if label.known is not None:
            self.known = label.known
            self._tail = label

    @contextmanager
    def repeating(self) -> Iterator[Label]:
        """An endless loop, which the label leaves."""
        head, done = Label(), Label()
        self.place(head)
        self.depth += 1
        yield done
        self.depth -= 1
        self.jump(head)
        self.place(done)

    def checkpoint(self) -> tuple[object, ...]:
        return self._tail, self.known, self.depth, self.on_failure, self._size

    def roll_back(self, checkpoint: tuple[object, ...]) -> None:
        """Takes back the instructions since. Labels that they led to only know less for it."""
        vars(self).update(zip(("_tail", "known", "depth", "on_failure", "_size"), checkpoint))
        if self._tail:
            self._tail.next = None

    def know(self, variable: Variable, value: Operand) -> None:
        self.known = {**self.known, variable: value}

    def forget(self, variables: Iterable[Variable]) -> None:
        """At the edges of a loop that assigns them."""
        self.known = dict(self.known)
        for variable in variables:
            if variable.ever_virtual or variable.may_be_unbound:
                self.known.pop(variable, None)
            elif variable in self.known:
                self.known[variable] = variable.register

    def unbind(self, variable: Variable) -> None:
        self.append("move", [MISSING], variable.register, None)
        self.known = {each: value for each, value in self.known.items() if each is not variable}


def _agree(first: Known, second: Known) -> Known:
    if first is second:
        return first
    return {variable: value if value is second[variable] else variable.register
            for variable, value in first.items()
            if variable in second and (value is second[variable] or not variable.ever_virtual)}
