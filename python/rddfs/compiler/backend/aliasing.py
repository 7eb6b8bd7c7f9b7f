"""Whether finished code could make an alias that a copy would lose (engine/record/aliases.h).

The machine finds the aliases of what it makes itself. But a list or dict that comes with a record
has no identity there unless the program asks for that, which costs a copy.
"""

import itertools
from collections import defaultdict

from rddfs.compiler.flow import Instruction
from rddfs.compiler.operands import Constant, Operand, Register
from rddfs.compiler.sites import Access

# The number of an argument, and then keys. None is any key.
Path = tuple[object, ...]

_LONGEST_PATH = 4

# These give a value that nothing else refers to.
MAKERS = frozenset("""build_list build_dict build_instance list dict set counter defaultdict copy
    slice sorted sorted_by split split_all rsplit splitlines json_loads regex_findall regex_split
    groupdict add subtract multiply divide int float len str concatenate""".split())

_PASSERS = frozenset({"move", "unpack", "unpack_at_least", "iterate", "immutable"})
_SELECTORS = frozenset({"item", "get", "field", "next"})
_TAKING_PARTS = frozenset("""list dict set tuple copy slice sorted merge extend update keys values
    items reversed add""".split())
_KEEPING_NOTHING = frozenset("""int float len str repr format concatenate join split split_all
    rsplit splitlines strip lstrip rstrip lower upper replace partition rpartition find count index
    subtract divide floor_divide modulo round abs range json_loads regex_search regex_findall
    regex_split regex_sub regex_finditer has_type identical address not_none accumulate
    add_member""".split())
_OF_SCALARS = ("time_", "ip_", "ipv6_", "url_")  # so start the names of more that keep nothing
_KEYED = {"set_item": 1, "setdefault": 1, "sorted_by": 1, "pop": 1}  # which operand is not kept


def _overlap(first: Path, second: Path) -> bool:
    """A field's name and a number may be the same place."""
    return all(a == b or a is None or b is None or type(a) is not type(b)
               for a, b in zip(first, second))


def _longer(paths: set[Path], key: object) -> set[Path]:
    return {(*path, key)[:_LONGEST_PATH] for path in paths}


class _Paths:
    """What each register may be, and what it may hold, as paths from the arguments."""

    def __init__(self) -> None:
        self.being: defaultdict[Operand | None, set[Path]] = defaultdict(set)
        self.holding: defaultdict[Operand | None, set[Path]] = defaultdict(set)

    def count(self) -> int:
        return sum(map(len, (*self.being.values(), *self.holding.values())))

    def kept(self, at: Instruction) -> list[set[Path]]:
        """From each operand, in its result or its target."""
        if (at.name in _KEEPING_NOTHING or at.name.startswith(_OF_SCALARS)
                or at.name == "call_out" or at.out is None):
            return []
        operands = [each for place, each in enumerate(at.operands) if place != _KEYED.get(at.name)
                    and not (at.name == "build_dict" and place % 2 == 0)]
        return [self.holding[each] | (_longer(self.being[each], None) if at.name in _TAKING_PARTS
                                      else self.being[each]) for each in operands]

    def follow(self, at: Instruction, argument: Register) -> None:
        if at.name == "read":
            self.being[at.out] |= self.being[argument]
        elif at.name in _PASSERS or at.name in _SELECTORS:
            source, *rest = at.operands
            key = rest[0].value if rest and isinstance(rest[0], Constant) else None
            if type(key) not in (str, int) or isinstance(key, int) and key < 0:
                key = None
            being = self.being[source]
            self.being[at.out] |= being if at.name in _PASSERS else _longer(being, key)
            self.holding[at.out] |= self.holding[source]
            for default in rest[1:]:
                self.holding[at.out] |= self.being[default] | self.holding[default]
        else:
            self.holding[at.out].update(*self.kept(at))


def repeated_depth(code: list[Instruction], arguments: list[Register],
                   stores: list[Instruction]) -> int | None:
    """How far into an argument the first thing lies that may be twice in a result, if any does."""
    paths, before = _Paths(), -1
    for number, argument in enumerate(arguments):
        paths.being[argument].add((number,))
    while arguments and before != (before := paths.count()):
        for each in code:
            paths.follow(each, arguments[0])

    repeated = [path for each in stores for kept in paths.kept(each)[1:] for path in kept]
    for each in code:
        if each.name not in _PASSERS and each.name not in _SELECTORS:
            kept = list(filter(None, paths.kept(each)))
            repeated += (max(first, second, key=len)
                         for left, right in itertools.combinations(kept, 2)
                         for first in left for second in right if _overlap(first, second))
            if each.name == "multiply":
                repeated += (path for operand in each.operands for path in paths.holding[operand])
    return min(map(len, repeated)) - 1 if repeated else None


def _gives_new(at: Instruction, made: frozenset[Operand | None]) -> bool:
    if at.name == "call_out":  # A fallback joins the way of its attempt, which decides.
        return at.site is not None and at.site.is_fallback
    if at.name in ("move", "add_in_place", "or_in_place"):
        return isinstance(at.operands[0], Constant) or at.operands[0] in made
    return at.name == "read" or at.name in MAKERS or at.name in _KEEPING_NOTHING


def reuses(code: list[Instruction], changes: list[Instruction]) -> bool:
    """Whether, after a yield, it may change something that it made before that."""
    fresh: dict[Instruction, frozenset[Operand | None]] = {}  # made since, on every way there
    pending: list[tuple[Instruction | None, frozenset[Operand | None]]] = [
        (each.next, frozenset()) for each in code if each.name == "yield"]
    changing = set(changes)
    while pending:
        at, made = pending.pop()
        if at is None or at.name == "yield" or at in fresh and fresh[at] <= made:
            continue
        made = fresh[at] = made & fresh.get(at, made)
        is_explicit = at.site and not at.site.is_fallback and at.site.access != Access.READS
        targets = at.operands if is_explicit else at.operands[:1] if at in changing else ()
        if any(isinstance(each, Register) and each not in made for each in targets):
            return True
        after = made | {at.out} if _gives_new(at, made) else made - {at.out}
        pending += (at.next, after), (at.other, made), (at.fail, made)
    return False
