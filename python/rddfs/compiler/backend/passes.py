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
            if instruction.other:
                instruction.other = _past_jumps(instruction.other)
                pending.append(instruction.other)
            if instruction.fail:
                instruction.fail = _past_jumps(instruction.fail)
                failures.append(instruction.fail)
            instruction.next = _past_jumps(instruction.next)
            pending.append(instruction.next)
    return list(found)


def _drop(instruction: Instruction) -> None:
    instruction.name, instruction.out, instruction.operands = "jump", None, ()


def _truths(code: list[Instruction]) -> list[Instruction]:
    """The moves of True and of False."""
    return [each for each in code if each.name == "move"
            and isinstance(each.operands[0], Constant) and type(each.operands[0].value) is bool]


def _skip_known_tests(code: list[Instruction]) -> None:
    """Leads each of those past the tests of its truth that follow, making the moves on the way."""
    for move in _truths(code):
        seen = {move}
        truth, holders = move.operands[0], {move.out}
        while ((user := move.next) and user not in seen and user.name in ("move", "true")
               and isinstance(truth, Constant)):
            seen.add(user)
            if user.name == "true" and user.operands[0] in holders:
                move.next = user.next if truth.value else user.other
            elif user.name == "move" and (user.operands[0] in holders or user.operands[0] is truth):
                move.next = Instruction("move", [truth], user.out)
                move = move.next
                move.next, move.in_loop = user.next, user.in_loop
                holders.add(user.out)
            else:
                break


def _drop_unread_truths(code: list[Instruction]) -> None:
    moves = _truths(code)
    targets: set[Operand | None] = {move.out for move in moves}
    earlier: defaultdict[Instruction | None, list[Instruction]] = defaultdict(list)
    for each in code:
        for following in each.next, each.other, each.fail:
            earlier[following].append(each)

    pending: list[tuple[Instruction | None, Operand | None]] = [
        (each, operand) for each in code for operand in each.operands if operand in targets]
    live = set(pending)  # a register, on the way into an instruction
    while pending:
        at, register = pending.pop()
        for each in earlier[at]:
            is_written = each.out is register and at not in (each.other, each.fail)
            if not is_written and (each, register) not in live:
                live.add((each, register))
                pending.append((each, register))

    for move in moves:
        if (move.next, move.out) not in live:
            _drop(move)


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
        elif (user := _past_jumps(move.next)) and user.name == "return" and (
                user.operands[0] is move.out):
            move.name, move.out, move.next = "return", None, None
        else:
            continue
        changed = True
        spoilt.add(_past_jumps(move.next))
    return changed


def tidy(entry: Instruction) -> list[Instruction]:
    """The instructions that are left, the entry first. Nothing leads back to that."""
    code = _reachable(entry)
    if _truths(code):
        _skip_known_tests(code)
        _drop_unread_truths(_reachable(entry))
        code = _reachable(entry)
    while _simplify_moves(code):
        code = _reachable(entry)
    if any(code[0] in (each.next, each.other, each.fail) for each in code):
        code.insert(0, Instruction("loop"))
        code[0].next = code[1]
    return code
