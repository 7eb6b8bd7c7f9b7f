"""Tidies a flow graph, so that the rest of the package can write the obvious code."""

from collections import Counter

from rddfs.compiler.graph import Instruction
from rddfs.compiler.operands import Constant, Operand


def _past_jumps(instruction: Instruction | None) -> Instruction | None:
    while instruction and instruction.name == "jump":
        instruction = instruction.next
    return instruction


def _reachable(entry: Instruction) -> list[Instruction]:
    """In an order that keeps straight runs together, and with the jumps taken out."""
    found: dict[Instruction, None] = {}
    pending = [_past_jumps(entry)]
    while pending:
        instruction = pending.pop()
        if instruction and instruction not in found:
            found[instruction] = None
            instruction.next = _past_jumps(instruction.next)
            instruction.other = _past_jumps(instruction.other)
            pending += instruction.other, instruction.next
    return list(found)


def _forward(move: Instruction) -> bool:
    """Lets a move's source stand in for its target in the very next instruction."""
    source, user = move.operands[0], move.next
    if not user or user.operands != [move.out]:
        return False
    if user.name == "return":
        move.name, move.out, move.next = "return", None, None
    elif user.name == "true" and isinstance(source, Constant):
        move.next = user.next if source.value else user.other
    elif user.name == "move" and isinstance(source, Constant):
        move.next = Instruction("move", [source], user.out)
        move.next.next = user.next
    else:
        return False
    return True


def _simplify_moves(code: list[Instruction]) -> bool:
    reads: Counter[Operand | None] = Counter(
        operand for instruction in code for operand in instruction.operands)
    ways_in = Counter(target for each in code for target in (each.next, each.other))
    changed = False
    for instruction in code:
        move = instruction.next
        if instruction.name == "move" and not reads[instruction.out]:
            instruction.name, instruction.out = "jump", None
        elif (move and move.name == "move" and move.operands == [instruction.out]
              and reads[instruction.out] == 1 and ways_in[move] == 1):
            instruction.out = move.out
            move.name, move.out = "jump", None
        else:
            continue
        changed = True
    return changed


def tidy(entry: Instruction) -> list[Instruction]:
    """The instructions that are left, the entry first."""
    while True:
        forwarded = [_forward(each) for each in _reachable(entry) if each.name == "move"]
        if not _simplify_moves(_reachable(entry)) and not any(forwarded):
            return _reachable(entry)
