"""Lowers a function that calls itself. Its code is written once, and each call jumps to the start.

A call keeps the registers that it will need again in a tuple, with the tuple of the call before it.
The exit looks there to see where it came from.
"""

import sys
from collections import defaultdict
from collections.abc import Callable

from rddfs.compiler.flow import MOST_OPERANDS, Instruction, Label
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import (MISSING, NONE, ONE, ZERO, Constant, Keywords, Operand,
                                     Register, Unsupported)

_CALLER, _PLACE, _SAVED = range(3)  # in a call's tuple

# With these a script could tell just how deep CPython can go.
_WATCHING = {"RecursionError", "setrecursionlimit", "getrecursionlimit"}


def _live_registers(starts: list[Instruction]) -> dict[Instruction, set[Operand]]:
    """On the way into each instruction that can follow, those that are read before they are set."""
    earlier: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
    found, pending = set(starts), list(starts)
    while pending:
        at = pending.pop()
        for following in filter(None, (at.next, at.other, at.fail)):
            earlier[following].append(at)
            pending += {following} - found
            found.add(following)

    live: dict[Instruction, set[Operand]] = {each: set() for each in found}
    reads = [(each, operand) for each in found for operand in each.operands
             if isinstance(operand, Register)]
    while reads:
        at, register = reads.pop()
        if register not in live[at]:
            live[at].add(register)
            reads += ((each, register) for each in earlier[at]
                      if each.out is not register or at in (each.other, each.fail))
    return live


class Subroutine:
    """Making one writes the outermost call. Then comes the function's code, and then `finish`."""

    def __init__(self, graph: Graph, given: Keywords) -> None:
        if graph.effects.names & _WATCHING:
            raise Unsupported("it is recursive, and may depend on how deep that can go")
        self._graph = graph
        self._result, self._stack, self._depth = Register(), Register(), Register()
        self._first_own = Register().serial
        self.parameters: dict[str, Register] = {name: Register() for name in given}
        self._calls: list[tuple[Instruction, Label]] = []  # what saves, and where to go on
        self.catch = graph.context.catch  # the only one within which it can call itself

        for name, value in given.items():
            graph.move(self.parameters[name], value)
        graph.move(self._stack, NONE)
        graph.move(self._depth, ZERO)
        self._entry = Label()
        graph.place(self._entry)
        graph.depth += 1
        graph.add("loop")

    def call(self, given: Keywords) -> Operand:
        graph = self._graph
        if graph.context.catch is not self.catch:
            raise Unsupported("it calls itself within a `try`")
        values = {name: graph.copy(graph.settle(value)) for name, value in given.items()}
        result, back = Register(), Label()

        graph.move(self._depth, graph.certainly("add", self._depth, ONE))
        too_deep, deep_enough = Label(), Label()
        graph.append("less", [self._depth, Constant(sys.getrecursionlimit())], None,
                     None).other = graph.reach(too_deep)
        graph.jump(deep_enough)
        graph.place(too_deep)
        graph.call_out("raise RecursionError('maximum recursion depth exceeded')", [])
        graph.end("finish")  # not reached
        graph.place(deep_enough)

        save = graph.add("build_tuple", self._stack, Constant(len(self._calls)), out=self._stack)
        for name, value in values.items():
            graph.move(self.parameters[name], value)
        graph.reach(back)
        graph.jump(self._entry)
        self._calls.append((save, back))
        graph.place(back)
        graph.move(result, self._result)
        return result

    def finish(self, result: Operand) -> Operand:
        graph, done = self._graph, Label()
        live = _live_registers([back for _, back in self._calls])
        graph.move(self._result, result)
        graph.append("is_none", [self._stack], None, None).other = returning = graph.reach(Label())
        graph.jump(done)

        graph.place(returning)
        graph.move(self._depth, graph.certainly("subtract", self._depth, ONE))
        frame = graph.copy(self._stack)
        graph.move(self._stack, graph.known_item(frame, _CALLER))
        place = graph.known_item(frame, _PLACE)
        for number, (save, back) in enumerate(self._calls):
            saved = sorted((each for each in live[back] if isinstance(each, Register)
                            and each.serial > self._first_own), key=lambda each: each.serial)
            if _SAVED + len(saved) > MOST_OPERANDS:
                raise Unsupported("it is recursive, and has too many variables")
            save.operands = [*save.operands, *saved]
            self._when(place, number, lambda: self._restore(frame, saved, back))
        graph.end("finish")  # not reached

        graph.depth -= 1
        graph.place(done)
        return graph.copy(self._result)

    def _when(self, place: Operand, number: int, write: Callable[[], None]) -> None:
        graph, other = self._graph, Label()
        graph.append("equal", [place, Constant(number)], None, None).other = graph.reach(other)
        write()
        graph.place(other)

    def _restore(self, frame: Operand, saved: list[Register], back: Label) -> None:
        graph = self._graph
        for place, register in enumerate(saved, _SAVED):
            unbound = Label()  # Taking a missing value out of a tuple fails.
            graph.move(register, MISSING)
            graph.append("item", [frame, Constant(place)], register, unbound)
            graph.place(unbound)
        graph.jump(back)
