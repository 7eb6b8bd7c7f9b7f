"""Checks that a finished graph is pure, and writes it as engine/native/program.h describes."""

import enum

from rddfs.runtime import wire
from rddfs.compiler import constants, passes, reducers
from rddfs.compiler.graph import Graph, Instruction
from rddfs.compiler.operands import MISSING, Constant, Operand, Unsupported

# These give a value that nothing else refers to, or else their first operand.
_MAKERS = {"build_list", "build_dict", "list", "dict", "set", "copy", "slice", "sorted",
           "sorted_by", "split", "split_all", "rsplit", "splitlines", "json_loads", "regex_findall",
           "regex_split", "groupdict", "add", "subtract", "multiply", "int", "float", "len", "str"}
_PASSERS = {"move", "add_in_place"}
_LOOKUPS = {"item", "get", "contains", "len", "iterate", "keys", "values", "items", "translate"}


class Flag(enum.IntFlag):
    """enum form_flag"""

    CHANGES = 1
    RUNS_EARLY = 2


def _borrowed(graph: Graph, code: list[Instruction]) -> set[Operand | None]:
    """The operands that may hold a list or dict that the function did not make."""
    borrowed: set[Operand | None] = set(graph.arguments)
    for instruction in code:
        if instruction.name not in _MAKERS | _PASSERS:
            borrowed.add(instruction.out)
        borrowed.update(operand for operand in instruction.operands
                        if isinstance(operand, Constant) and graph.survey(operand).is_mutable)
    while more := [each.out for each in code if each.name in _PASSERS
                   and each.operands[0] in borrowed and each.out not in borrowed]:
        borrowed.update(more)
    return borrowed


def _check_constants(graph: Graph, code: list[Instruction], changes_borrowed: bool) -> None:
    """A record that bails out must not be able to change a constant in Python's copy alone."""
    for instruction in code:
        for place, operand in enumerate(instruction.operands):
            if not isinstance(operand, Constant) or id(operand.value) in graph.frozen:
                continue
            survey = graph.survey(operand)
            looked_up = instruction.name in _LOOKUPS and place == 0
            escapes = survey.holds_mutable or (survey.is_mutable and not looked_up)
            if (changes_borrowed and escapes
                    or graph.hides_effects and (survey.is_mutable or survey.holds_mutable)):
                raise Unsupported(f"it may change a {type(operand.value).__name__} outside itself")


def _check_changes(graph: Graph, code: list[Instruction]) -> Flag:
    changes = [instruction for instruction in code if instruction in graph.changes]
    borrowed = _borrowed(graph, code) if changes else set()
    foreign = {each.name for each in changes if each.operands[0] in borrowed}
    _check_constants(graph, code, bool(foreign))
    flags = Flag.CHANGES if foreign - {"add_in_place"} else Flag(0)
    if flags and len(graph.arguments) > 1:
        raise Unsupported("it changes its argument in place")
    if graph.runs_early:
        flags |= Flag.RUNS_EARLY
        for change in changes:
            if change.name != "add_in_place":
                raise Unsupported("it changes a list or dict while an iterator is kept")
            change.name = "add_immutably"
    return flags


def write(graph: Graph) -> bytes:
    code = passes.tidy(graph.entry)
    if all(instruction.next or instruction.name == "bail" for instruction in code):
        raise Unsupported("it never returns")
    flags = _check_changes(graph, code)
    shape = reducers.shape_of(code[0], graph.arguments)

    numbers: dict[object, int] = {MISSING: 0}
    values: list[int | bytes] = []

    def number(operand: Operand | None) -> int:
        key = id(operand.value) if isinstance(operand, Constant) else operand or MISSING
        if key not in numbers:
            numbers[key] = len(numbers)
            if isinstance(operand, Constant):
                values.extend((numbers[key], *constants.encode(operand.value)))
        return numbers[key]

    for argument in graph.arguments:
        number(argument)
    places: dict[Instruction | None, int] = {each: place for place, each in enumerate(code)}
    fields: list[int | str] = []
    for each in code:
        fields += each.name, number(each.out), places.get(each.next, 0), places.get(each.other, 0)
        fields += len(each.operands), *map(number, each.operands)
    return wire.pack((len(graph.arguments), flags, len(numbers),
                      len(shape.operations), *shape.operations, shape.is_tuple,
                      len(values) // 3, *values, len(code), *fields))
