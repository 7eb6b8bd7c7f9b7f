"""Makes a real set, with the very table that the machine has taken it to have."""

from collections.abc import Sequence
from typing import Any


def make(members: tuple[Any, ...], frozen: bool, enlargements: Sequence[int] | None,
         source: Any, whole: tuple[Any, ...] | None) -> Any:
    """From what types/set_order.h keeps. A dict enlarges the table as a set of its size does."""
    if not (enlargements or source or whole):
        return frozenset(members) if frozen else set(members)
    added = whole or members
    steps, done = [], 0
    if source and added[:len(source)] == tuple(source):
        steps, done = [source], len(source)
    numbers = iter(enlargements or ())
    for before, after, expected in zip(numbers, numbers, numbers):
        if before >= done:
            steps += added[done:before], dict.fromkeys(added[after - expected:after])
            done = after
    empty: Any = frozenset() if frozen else set()
    result = empty.union(*steps, added[done:])
    return result.difference(list(result.difference(members))) if whole else result
