"""Tells whether code is one of kernel.h's reducers, by running it on symbols."""

import enum
from typing import Any, NamedTuple

from rddfs.compiler.flow import Instruction
from rddfs.compiler.operands import Constant, Operand, Register

_MOST_FIELDS = 8
_MOST_STEPS = 4000
_RISKY = ("less", "add", "item", "unpack")

Term = tuple[Any, ...]
_A: Term = ("a",)
_B: Term = ("b",)


class Operation(enum.IntEnum):
    """enum reducer_operation"""

    ADD = 0
    MAX = 1
    MIN = 2
    MAX_LAST = 3
    MIN_LAST = 4
    FIRST = 5
    LAST = 6


class Source(enum.IntEnum):
    """enum reducer_source"""

    ALIKE = 0
    WHOLE = 1
    ONE = 2


class Shape(NamedTuple):
    operations: list[Operation] = []
    sources: list[Source] = []
    is_tuple: bool = False


class _Shapeless(Exception):
    pass


def _constant(operand: Operand) -> Term:
    if isinstance(operand, Constant) and type(operand.value) is int:
        return "constant", operand.value
    raise _Shapeless


def _select(condition: Term, yes: Term, no: Term) -> Term:
    if yes == no:
        return yes
    if yes[0] == no[0] == "tuple" and len(yes) == len(no):
        return ("tuple", *(_select(condition, *both) for both in zip(yes[1:], no[1:])))
    return "select", condition, yes, no


def _spellings(a: Term, b: Term) -> dict[Term, Operation]:
    return {
        ("add", a, b): Operation.ADD,
        ("select", ("less", a, b), b, a): Operation.MAX,
        ("select", ("less", b, a), b, a): Operation.MIN,
        ("select", ("less", b, a), a, b): Operation.MAX_LAST,
        ("select", ("less", a, b), a, b): Operation.MIN_LAST,
        a: Operation.FIRST,
        b: Operation.LAST,
    }


class _Run:
    def __init__(self) -> None:
        self.steps = 0
        self.risks: set[Term] = set()  # all that it computes and that could raise

    def follow(self, at: Instruction | None, terms: dict[Operand | None, Term]) -> Term:
        while at and self.steps < _MOST_STEPS:
            self.steps += 1
            given = [terms.get(operand) or _constant(operand) for operand in at.operands]
            name = "add" if at.name == "add_in_place" else at.name  # the same, for numbers
            if at.name == "return":
                return given[0]
            if any(operand[0] in ("add", "tuple") for operand in given) and name in _RISKY:
                break
            term = (name, *given)
            if name in _RISKY:
                self.risks.add(term)
            elif at.name not in ("move", "pair", "build_tuple"):
                break
            if at.name == "less":
                if_less = self.follow(at.next, dict(terms))
                return _select(term, if_less, self.follow(at.other, terms))
            if at.name in ("pair", "build_tuple"):
                term = ("tuple", *given)
            terms[at.out] = given[0] if at.name in ("move", "unpack") else term
            at = at.next
        raise _Shapeless


def _match(result: Term, risks: set[Term]) -> Shape:
    is_tuple = result[0] == "tuple"
    fields = result[1:] if is_tuple else (result,)
    shape = Shape([], [], is_tuple)
    for index, field in enumerate(fields):
        a, alike = (("item", side, ("constant", index)) if is_tuple else side for side in (_A, _B))
        for source, b in zip(Source, (alike, _B, ("constant", 1))):
            if (operation := _spellings(a, b).get(field)) is not None:
                break
        else:
            return Shape()
        shape.operations.append(operation)
        shape.sources.append(source)
        risks -= {a, b, field[1] if field[0] == "select" else field}
    if is_tuple:
        unpacked = (_A, _B) if Source.ALIKE in shape.sources else (_A,)
        risks -= {("unpack", side, ("constant", len(fields))) for side in unpacked}
    return Shape() if risks or len(fields) > _MOST_FIELDS else shape


def shape_of(entry: Instruction, arguments: list[Register]) -> Shape:
    if len(arguments) != 2:
        return Shape()
    run = _Run()
    try:
        return _match(run.follow(entry, {arguments[0]: _A, arguments[1]: _B}), run.risks)
    except _Shapeless:
        return Shape()
