"""What finished code may do to the objects that it is given, and whether it is worth running."""

import enum

from rddfs.compiler import constants
from rddfs.compiler.backend import aliasing
from rddfs.compiler.flow import Instruction
from rddfs.compiler.graph import Graph
from rddfs.compiler.operands import Constant, Operand, Register
from rddfs.compiler.sites import Access, Site

_PASSERS = frozenset({"move", "add_in_place", "or_in_place", "immutable"})
_FILLERS = frozenset({"append", "extend", "merge", "set_item"})  # also of displays

_COMPARING_TWO = frozenset({"contains", "equal", "less", "at_most", "item", "get"})
_COMPARING_KEY = frozenset({"set_item", "setdefault", "pop", "update_with"})
_COMPARING_ITEMS = frozenset("""set frozenset dict counter add_member discard update index count
    sorted sorted_by sort put_sorted isdisjoint issubset issuperset
    fromkeys remove hash
    heapify_max heapreplace_max min_of max_of first_sorted mode identical union
    intersection difference heappush heappop heapify heappushpop heapreplace
    bisect_left bisect_right""".split())

# As in engine/native/vm/handover.c.
_CALL_OUT_COST = 5
_RECORD_COST = 4


class Flag(enum.IntFlag):
    """enum form_flag"""

    CHANGES = 1
    IDENTIFIES = 2
    LOOPS = 4
    PARTITION = 8
    REPEATS_PARTS = 16
    REPEATS_WHOLE = 32
    REUSES = 64
    UNREPEATABLE = 128


def explicit_sites(code: list[Instruction]) -> list[Site]:
    """Those that are not mere fallbacks."""
    return [each.site for each in code if each.site and not each.site.is_fallback]


def _borrowed(code: list[Instruction], arguments: list[Register]) -> set[Operand | None]:
    """The operands that may hold something that the function did not make."""
    borrowed: set[Operand | None] = set(arguments)
    for each in code:
        is_fallback = each.name == "call_out" and each.site and each.site.is_fallback
        if each.name not in aliasing.MAKERS and each.name not in _PASSERS and not is_fallback:
            borrowed.add(each.out)
        borrowed.update(operand for operand in each.operands if isinstance(operand, Constant)
                        and not constants.is_plain(operand.value))
    passers = [each for each in code if each.name in _PASSERS]
    while more := [each.out for each in passers
                   if each.operands[0] in borrowed and each.out not in borrowed]:
        borrowed.update(more)
    return borrowed


def _identifies(instruction: Instruction) -> bool:
    varying = [isinstance(each, Register) for each in instruction.operands]
    if instruction.name in _COMPARING_TWO:
        return all(varying[:2])
    if instruction.name in _COMPARING_KEY:
        return varying[1]
    return any(varying[::2]) if instruction.name == "build_dict" else (
        instruction.name in _COMPARING_ITEMS)


def _lets_out(instruction: Instruction) -> bool:
    """Whether CPython may be given a value, for more than an operation of the built-in types."""
    site = instruction.site
    if site is None or site.is_fallback:
        return False
    return site.access != Access.READS or bool(instruction.operands) and not site.text.startswith(
        "raise ")


def flags_of(graph: Graph, code: list[Instruction], arguments: list[Register]) -> Flag:
    flags = Flag(0)
    live = set(code)
    changes = [each for each in graph.changes if each in live]
    borrowed = _borrowed(code, arguments) if changes else set()
    if any(each.operands[0] in borrowed for each in changes) or any(map(_lets_out, code)):
        flags |= Flag.CHANGES
    stores = [*changes, *(each for each in code if each.name in _FILLERS)]
    if (depth := aliasing.repeated_depth(code, arguments, stores)) is not None:
        flags |= Flag.REPEATS_PARTS if depth else Flag.REPEATS_WHOLE
    if aliasing.reuses(code, changes):
        flags |= Flag.REUSES
    if any(map(_identifies, code)):
        flags |= Flag.IDENTIFIES
    if any(each.name in ("next", "loop", "read") for each in code):
        flags |= Flag.LOOPS
    return flags


def usual_path(entry: Instruction) -> list[Instruction]:
    """The instructions that can run if nothing fails."""
    found: dict[Instruction, None] = {}
    pending: list[Instruction | None] = [entry]
    while pending:
        each = pending.pop()
        if each and each not in found:
            found[each] = None
            pending += each.other, each.next
    return list(found)


def main_call_out(entry: Instruction) -> Site | None:
    """Of a function of a partition whose loops are mostly call-outs, which cannot be left later."""
    looping = [each for each in usual_path(entry) if each.in_loop]
    sites = explicit_sites([each for each in looping if each.next and each.next.name != "finish"])
    native = len(looping) - len(sites) + _RECORD_COST
    return sites[0] if _CALL_OUT_COST * len(sites) > native else None
