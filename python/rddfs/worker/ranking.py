"""list.sort() with a key, in steps that the compiler inlines, and that CPython may have to take."""

import functools
from collections.abc import Callable
from typing import Any


def take_items(items: list[Any]) -> list[Any]:
    taken = items[:]
    items.clear()
    return taken


def put_sorted(items: list[Any], taken: list[Any], keys: list[Any], reverse: bool) -> None:
    was_changed = bool(items)
    next_key: Any = functools.partial(next, iter(keys))
    try:
        taken.sort(key=next_key, reverse=reverse)
    finally:
        items[:] = taken
    if was_changed:
        raise ValueError("list modified during sort")


def sort(items: list[Any], key: Callable[[Any], Any], reverse: bool) -> None:
    """As in CPython, the list is empty to whatever looks at it meanwhile."""
    taken, keys = take_items(items), []
    try:
        for item in taken:
            keys.append(key(item))
    except BaseException:
        items.clear()
        items.extend(taken)
        raise
    put_sorted(items, taken, keys, reverse)
