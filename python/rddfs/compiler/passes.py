"""Tidies a flow graph, so that the rest of the package can write the obvious code."""

from collections import Counter, defaultdict

from rddfs.compiler.flow import Instruction
from rddfs.compiler.operands import Constant, Operand


def _past_jumps(instruction: Instruction | None) -> Instruction | None:
    while instruction and instruction.name == "jump":
        instruction = instruction.next
    return instruction


def _reachable(entry: Instruction) -> list[Instruction]:
    """With the jumps taken out, straight runs together, and what follows failures last."""
    found: dict[Instruction, None] = {}
    pending = [_past_jumps(entry)]
    failures: list[Instruction | None] = []
    while pending or failures:
        instruction = (pending or failures).pop()
        if instruction and instruction not in found:
            found[instruction] = None
            instruction.next = _past_jumps(instruction.next)
            instruction.other = _past_jumps(instruction.other)
            instruction.fail = _past_jumps(instruction.fail)
            pending += instruction.other, instruction.next
            failures.append(instruction.fail)
    return list(found)


def _drop(instruction: Instruction) -> None:
    instruction.name, instruction.out, instruction.operands = "jump", None, ()


def _forward(move: Instruction, is_only_use: bool) -> bool:
    """Lets a move's source stand in for its target in the very next instruction."""
    source, user = move.operands[0], _past_jumps(move.next)
    if not user or len(user.operands) != 1 or user.operands[0] is not move.out:
        return False
    if user.name == "return":
        move.name, move.out, move.next = "return", None, None
    elif not isinstance(source, Constant) or type(source.value) is not bool or not is_only_use:
        return False
    elif user.name == "true":
        move.next = user.next if source.value else user.other
        _drop(move)
    elif user.name == "move":
        move.out, move.next = user.out, user.next
    else:
        return False
    return True


def _simplify_moves(code: list[Instruction]) -> bool:
    reads: Counter[Operand | None] = Counter(
        operand for instruction in code for operand in instruction.operands)
    ways_in: defaultdict[Instruction | None, list[Instruction | None]] = defaultdict(list)
    ways_in[code[0]].append(None)
    for each in code:
        ways_in[each.next].append(each)
        ways_in[each.other].append(None)
        ways_in[each.fail].append(None)

    changed = False
    spoilt: set[Instruction | None] = set()  # their ways in are no longer as counted
    for move in code:
        if move.name != "move":
            continue
        source, before = move.operands[0], ways_in[move]
        if not reads[move.out] or source is move.out:
            _drop(move)
        elif (reads[source] == 1 and move not in spoilt
              and all(each and each.out is source and each.next is move for each in before)):
            for each in filter(None, before):
                each.out = move.out
            _drop(move)
        else:
            while move.name == "move" and _forward(move, reads[move.out] == 1):
                changed = True
                spoilt.add(_past_jumps(move.next))
            continue
        changed = True
        spoilt.add(_past_jumps(move.next))
    return changed


def tidy(entry: Instruction) -> list[Instruction]:
    """The instructions that are left, the entry first. Nothing leads back to that."""
    code = _reachable(entry)
    while _simplify_moves(code):
        code = _reachable(entry)
    if any(code[0] in (each.next, each.other, each.fail) for each in code):
        code.insert(0, Instruction("loop"))
        code[0].next = code[1]
    return code
