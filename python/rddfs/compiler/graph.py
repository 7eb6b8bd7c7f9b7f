"""Collects instructions into a flow graph, and tracks what each variable holds along the way."""

import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rddfs.compiler import constants
from rddfs.compiler.operands import (FALSE, MISSING, TRUE, Body, Constant, Items, Keywords, Lazy,
                                     Operand, Register, Unsupported, describe)

_MOST_INSTRUCTIONS = 4000
_MOST_OPERANDS = 64
_MOST_UNROLLED = 32
_ORDERED_USES = {"iterate", "list", "tuple", "unpack", "join", "sum", "compensated_sum", "str",
                 "repr", "format", "extend", "return", "yield", "pair", "build_tuple"}


class Variable:
    """A name in one inlined call."""

    def __init__(self, name: str, born: int, volatile: bool) -> None:
        self.name = name
        self.born = born  # how many instructions there were
        self.volatile = volatile  # := may change it in the middle of an expression
        self.register = Register()
        self.ever_static = False  # it has held what no register can
        self.assigned_in_loop = False
        self.read_early = False
        self.clearing: Instruction | None = None  # turned into a move if it may be read unbound


Known = dict[Variable, Operand]


class Instruction:
    """Named as in engine/native/program.h, or after a primitive. A label is a "jump"."""

    def __init__(self, name: str = "jump", operands: Sequence[Operand] = (),
                 out: Register | None = None) -> None:
        self.name = name
        self.operands = list(operands)  # registers, and constants that are data
        self.out = out
        self.next: Instruction | None = None
        self.other: Instruction | None = None  # where a test that fails leads
        self.known: Known | None = None  # of a label: on all the ways to it so far


Label = Instruction


class Graph(abc.ABC):
    def __init__(self, arity: int) -> None:
        self.arguments = [Register() for _ in range(arity)]
        self.entry = Instruction()
        self.size = 0
        self.known: Known = {}  # the variables that are sure to be bound here
        self.changes: list[Instruction] = []  # that alter their first operand in place
        self.runs_early = False
        self.reads_unbound = False  # some variable may not have been assigned when it is read
        self.hides_effects = False  # in code that only Python runs
        self.frozen: set[int] = set()  # the ids of constants that nobody should change
        self._tail: Instruction | None = self.entry
        self._surveys: dict[int, tuple[object, constants.Survey]] = {}
        self._loops = 0
        self._early_since = 0

    @abc.abstractmethod
    def call(self, function: Operand, arguments: Sequence[Operand],
             keywords: Keywords | None = None) -> Operand:
        """Writes the code of a call."""

    @property
    def reachable(self) -> bool:
        return self._tail is not None

    def add(self, name: str, *operands: Operand, out: Register | None = None) -> Instruction:
        settled = [self.settle(operand) for operand in operands]
        self.size += 1
        if self.size > _MOST_INSTRUCTIONS or len(operands) > _MOST_OPERANDS:
            raise Unsupported("it is too large")
        if name in _ORDERED_USES and any(map(holds_set, settled)):
            raise Unsupported("a set is iterated or returned, and only Python knows its order")
        instruction = Instruction(name, settled, out)
        if self._tail:
            self._tail.next = instruction
            self._tail = instruction
        return instruction

    def emit(self, name: str, *operands: Operand) -> Register:
        out = Register()
        self.add(name, *operands, out=out)
        return out

    def change(self, name: str, target: Operand, *operands: Operand) -> Register:
        if isinstance(target, Constant):
            raise Unsupported(f"it changes a {type(target.value).__name__} outside itself")
        out = Register()
        self.changes.append(self.add(name, target, *operands, out=out))
        return out

    def move(self, target: Register, source: Operand) -> None:
        target.holds_set |= holds_set(source)
        self.add("move", source, out=target)

    def copy(self, source: Operand) -> Operand:
        """The same value, safe from later assignments."""
        if isinstance(source, Items):
            return Items(*map(self.copy, source.items))
        if not isinstance(source, (Register, Lazy)):
            return source
        target = Register()
        self.move(target, source)
        return target

    def end(self, name: str, *operands: Operand) -> None:
        self.add(name, *operands)
        self._tail = None

    # Control flow

    def _reach(self, label: Label) -> Label:
        if self.reachable:
            label.known = _agree(self.known if label.known is None else label.known, self.known)
        return label

    def jump(self, label: Label) -> None:
        if self._tail:
            self._tail.next = self._reach(label)
        self._tail = None

    def place(self, label: Label) -> None:
        self.jump(label)
        if label.known is not None:
            self.known = dict(label.known)
            self._tail = label

    def require(self, otherwise: Label, name: str, *operands: Operand) -> Register:
        """Goes on if the test holds. Only "next" puts anything in the register."""
        out = Register()
        test = self.add(name, *operands, out=out if name == "next" else None)
        test.other = self._reach(otherwise)
        return out

    def branch(self, condition: Operand, yes: Label, no: Label) -> None:
        if isinstance(condition, Constant) and self.is_data(condition):
            self.jump(yes if condition.value else no)
        else:
            self.require(no, "true", condition)
            self.jump(yes)

    def require_true(self, otherwise: Label, condition: Operand) -> None:
        passed = Label()
        self.branch(condition, passed, otherwise)
        self.place(passed)

    def choose(self, decide: Callable[[Label, Label], None],
               if_yes: Callable[[], Operand] = lambda: TRUE,
               if_no: Callable[[], Operand] = lambda: FALSE) -> Operand:
        yes, no, done = Label(), Label(), Label()
        decide(yes, no)
        result = Register()
        for label, alternative, other in ((yes, if_yes, no), (no, if_no, yes)):
            self.place(label)
            if other.known is None:
                return alternative()
            if self.reachable:
                self.move(result, alternative())
                self.jump(done)
        self.place(done)
        return result

    def test(self, name: str, *operands: Operand) -> Operand:
        def decide(yes: Label, no: Label) -> None:
            self.require(no, name, *operands)
            self.jump(yes)

        return self.choose(decide)

    def negate(self, condition: Operand) -> Operand:
        return self.choose(lambda yes, no: self.branch(condition, no, yes))

    def insist(self, condition: Operand) -> None:
        """Bails out unless the condition holds."""
        yes, no = Label(), Label()
        self.branch(condition, yes, no)
        self.place(no)
        self.end("bail")
        self.place(yes)

    @contextmanager
    def repeating(self) -> Iterator[Label]:
        """An endless loop, which the label leaves."""
        head, done = Label(), Label()
        self.place(head)
        self._loops += 1
        yield done
        self._loops -= 1
        self.jump(head)
        self.place(done)

    # Iteration

    def loop(self, iterable: Operand, body: Body) -> None:
        parts = None if self.is_data(iterable) else static_items(iterable)
        if isinstance(iterable, Lazy):
            iterable.run(body)
        elif parts is not None and len(parts) <= _MOST_UNROLLED:
            for part in [self.copy(part) for part in parts]:
                body(part)
        else:
            cursor = self.emit("iterate", iterable)
            with self.repeating() as done:
                body(self.require(done, "next", cursor))

    def collect(self, iterable: Operand) -> Register:
        """A new list of the items."""
        if not isinstance(iterable, Lazy):
            return self.emit("list", iterable)
        items = self.emit("build_list")
        iterable.run(lambda item: discard(self.add("append", items, item, out=Register())))
        return items

    def consume(self, iterable: Operand) -> Operand:
        """For a primitive that is about to use up the iterable."""
        return self.collect(iterable) if isinstance(iterable, Lazy) else iterable

    def unpack(self, source: Operand, count: int) -> list[Operand]:
        parts = static_items(source)
        if parts is not None and len(parts) == count:
            return [self.copy(part) for part in parts]
        items = self.emit("unpack", self.consume(source), Constant(count))
        return [self.emit("item", items, Constant(index)) for index in range(count)]

    def _run_early(self, iterator: Lazy) -> Register:
        """An iterator that is kept for later is run now, which only a change could give away."""
        outer, self._early_since = self._early_since, self.size + 1
        self.runs_early = True
        items = self.collect(iterator)
        self._early_since = outer
        return self.emit("iterator", items)

    # Values

    def survey(self, constant: Constant) -> constants.Survey:
        key = id(constant.value)
        if key not in self._surveys:
            self._surveys[key] = constant.value, constants.survey(constant.value)
        return self._surveys[key][1]

    def is_data(self, operand: Operand) -> bool:
        if isinstance(operand, Constant):
            return self.survey(operand).is_data
        if isinstance(operand, Items):
            return all(map(self.is_data, operand.items))
        return isinstance(operand, (Register, Lazy))

    def settle(self, operand: Operand) -> Operand:
        """The same as a register, or as a constant that can go in one."""
        if isinstance(operand, Items):
            return self.emit("pair" if len(operand.items) == 2 else "build_tuple", *operand.items)
        if isinstance(operand, Lazy):
            return self._run_early(operand)
        if self.is_data(operand):
            return operand
        what = describe(operand.value) if isinstance(operand, Constant) else "a function"
        raise Unsupported(f"it uses {what} as a value")

    # Variables

    def declare(self, name: str, volatile: bool) -> Variable:
        variable = Variable(name, self.size, volatile)
        variable.clearing = self.add("jump")
        return variable

    def _outlives_early_run(self, variable: Variable) -> bool:
        return variable.born < self._early_since - 1

    def assign(self, variable: Variable, value: Operand) -> None:
        if variable.read_early or self._outlives_early_run(variable):
            raise Unsupported(f"{variable.name} changes while an iterator depends on it")
        variable.assigned_in_loop |= self._loops > 0
        if self.is_data(value) or variable.volatile or isinstance(value, Items):
            self.move(variable.register, value)
            if variable.volatile or not isinstance(value, Constant):
                value = variable.register
        else:
            variable.ever_static = True
        self.known[variable] = value

    def read(self, variable: Variable) -> Operand:
        if self._outlives_early_run(variable):
            if variable.assigned_in_loop:
                raise Unsupported(f"{variable.name} changes while an iterator depends on it")
            variable.read_early = True
        if variable not in self.known:
            if variable.ever_static:
                raise Unsupported(f"what {variable.name} stands for depends on the record")
            self.reads_unbound = True
            clearing = variable.clearing
            assert clearing
            clearing.name, clearing.out, clearing.operands = "move", variable.register, [MISSING]
            self.add("bound", variable.register)
            self.known[variable] = variable.register
        return self.copy(variable.register) if variable.volatile else self.known[variable]

    def forget(self, variables: Iterable[Variable]) -> None:
        """At the edges of a loop that assigns them."""
        for variable in variables:
            if variable.ever_static:
                self.known.pop(variable, None)
            elif variable in self.known:
                self.known[variable] = variable.register


def _agree(first: Known, second: Known) -> Known:
    return {variable: value if value is second[variable] else variable.register
            for variable, value in first.items()
            if variable in second and (value is second[variable] or not variable.ever_static)}


def discard(result: object) -> None:
    """Lets a lambda be a Body."""


def holds_set(operand: Operand) -> bool:
    if isinstance(operand, Constant):
        return type(operand.value) in (set, frozenset)
    return isinstance(operand, Register) and operand.holds_set


def as_set(register: Register) -> Register:
    register.holds_set = True
    return register


def static_items(operand: Operand) -> Sequence[Operand] | None:
    """The items of a sequence whose length is known now."""
    if isinstance(operand, Constant) and type(operand.value) in (tuple, list):
        return [Constant(item) for item in operand.value]
    return operand.items if isinstance(operand, Items) else None
