"""Ranking by a key, in steps that the compiler inlines, and that CPython may have to take."""

import functools
import heapq
from collections.abc import Callable, Iterator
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


def heapify_max(heap: list[Any]) -> None:
    (getattr(heapq, "heapify_max", None) or getattr(heapq, "_heapify_max"))(heap)


def heapreplace_max(heap: list[Any], item: Any) -> None:
    (getattr(heapq, "heapreplace_max", None) or getattr(heapq, "_heapreplace_max"))(heap, item)


def select(count: int, items: Iterator[Any], key: Callable[[Any], Any], largest: bool) -> list[Any]:
    """heapq.nlargest() or nsmallest() of an iterator, for two or more. It keeps only that many.

    The worst of those is on top of a heap, and of equals that is the latest.
    """
    heap: list[Any] = []
    turn = 0
    for item in items:
        rank = key(item)
        turn += -1 if largest else 1
        if len(heap) < count:
            heap.append((rank, turn, item))
            if len(heap) == count:
                heapq.heapify(heap) if largest else heapify_max(heap)
        elif largest:
            if heap[0][0] < rank:
                heapq.heapreplace(heap, (rank, turn, item))
        elif rank < heap[0][0]:
            heapreplace_max(heap, (rank, turn, item))
    if len(heap) < count:
        heapq.heapify(heap) if largest else heapify_max(heap)
    heap.sort(reverse=largest)
    return [entry[2] for entry in heap]
