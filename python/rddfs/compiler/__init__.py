"""Lowers a user's function to code for the native machine (engine/native).

    safety/      says what a function may change, lowered or not
    source       finds a function's syntax tree, and frames and outside resolve its names
    expressions  and statements walk the tree, with operators, attributes, exceptions and matching
    functions    inlines what it calls, with recursion
    library      knows the built-ins, with methods, iterators, consumers and stdlib
    classes      knows the user's types, and patterns and templates their own kinds
    graph        writes operations into a flow, with sites for CPython to do what the machine cannot
    roles        puts a function into its step
    backend/     improves the code, says what it may do, and writes it out

The code is exact because every operation has CPython to fall back on, alone and in its place.
"""

import sys
from typing import NamedTuple

from rddfs.compiler import classes, partitions, roles
from rddfs.compiler.backend import analysis, form, listing, passes
from rddfs.compiler.backend.analysis import Flag
from rddfs.compiler.flow import Instruction
from rddfs.compiler.functions import Lowering
from rddfs.compiler.graph import NeedsObject
from rddfs.compiler.operands import Constant, Register, Unsupported
from rddfs.compiler.roles import Role
from rddfs.compiler.safety.conduct import Conduct
from rddfs.compiler.safety.effects import Effects
from rddfs.worker.callouts import Callouts

__all__ = ["Lowered", "Role", "Unsupported", "is_per_record", "remember_classes", "translate"]

NEWEST_PYTHON = 3, 15

remember_classes = classes.remember


class Lowered(NamedTuple):
    form: bytes
    callouts: Callouts
    call_out: str  # the reason for the first that it makes when nothing has failed, if any
    assumed: dict[str, tuple[object, bool]]
    settled: frozenset[int]  # the ids of the outside objects that it takes never to change

    def is_belied_by(self, effects: Effects) -> bool:
        return bool(self.settled and effects.may_change(self.settled)) or any(
            effects.may_assign(name, *asked) for name, asked in self.assumed.items())


def _lower(function: object, role: Role,
           effects: Effects) -> tuple[Lowering, list[Instruction], list[Register]]:
    if sys.version_info[:2] > NEWEST_PYTHON:
        raise Unsupported("this Python is newer than the compiler")
    real_variables: set[str] = set()
    while True:
        graph = Lowering(effects, real_variables)
        try:
            arguments = roles.lower(graph, Constant(function), role)
            return graph, passes.tidy(graph.entry), arguments
        except NeedsObject as need:
            if need.args[0] in real_variables:
                raise Unsupported("what a variable stands for depends on the record") from None
            real_variables.add(need.args[0])
        except RecursionError:
            raise Unsupported("it is nested too deeply") from None


def translate(function: object, role: Role, effects: Effects, conduct: Conduct) -> Lowered:
    """`effects` are those of all the code that may run in the same task."""
    if conduct.has_finalisers:
        raise Unsupported("it depends on when objects are freed or signals arrive")
    if conduct.changes_values:
        raise Unsupported("it may set an attribute of a named tuple or a frozen dataclass")
    graph, code, arguments = _lower(function, role, effects.changing(conduct.leaked))
    if not code:
        raise Unsupported("it never returns")
    flags = analysis.flags_of(graph, code, arguments)
    if conduct.changes_arguments and conduct.has_own_objects:
        flags |= Flag.CHANGES  # by a method of theirs that has a familiar name
    if conduct.has_effects:
        flags |= Flag.UNREPEATABLE
    if role is Role.PARTITION:
        flags |= Flag.PARTITION
        if site := analysis.main_call_out(code[0]):
            raise Unsupported(site.reason)

    listing.show(function, code, arguments, flags)
    usual = [each for each in analysis.usual_path(code[0])
             if not (each.next and each.next.name == "finish" and "raise" in getattr(
                 each.site, "text", ""))]
    reasons = [site.reason for site in analysis.explicit_sites(usual)]
    return Lowered(*form.write(graph, code, arguments, flags), reasons[0] if reasons else "",
                   graph.assumed, frozenset(graph.settled))


def is_per_record(function: object, effects: Effects) -> bool:
    """Whether a function of a partition can be lowered, and given one record at a time."""
    try:
        if not partitions.has_one_loop(function):
            return False
        graph, _, _ = _lower(function, Role.FLAT_MAP, effects)
    except Unsupported:
        return False
    return not graph.reads_unbound
