"""The globals of the native machine's call-outs: what CPython does for part of an operation."""

import csv
import functools
import heapq
from collections.abc import Iterator, Sequence
from typing import Any, cast


def sorted_by(items: Sequence[Any], keys: Sequence[Any], reverse: bool) -> list[Any]:
    return [items[place]
            for place in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


def first_by(name: str, count: int, items: Sequence[Any], keys: Sequence[Any]) -> list[Any]:
    """heapq's nlargest or nsmallest."""
    places = getattr(heapq, name)(count, range(len(items)), key=keys.__getitem__)
    return [items[place] for place in places]


def update_with(target: Any, item: Any, count: int) -> None:
    """One item of update(), whose error says how many came before."""
    try:
        target.update([item])
    except (TypeError, ValueError):
        type(target)().update([(0, 0)] * (count - 1) + [item])
        raise


def to_reduce(items: Any) -> Iterator[Any]:
    try:
        return iter(items)
    except TypeError:
        functools.reduce(max, items)  # which has its own words for that
        raise


def csv_row(lines: list[str], delimiter: str, is_last: bool) -> list[str] | None:
    """The row that starts with these lines, or None if it goes on in another."""
    source = iter([*lines] if is_last else [*lines, ""])
    row = next(csv.reader(source, delimiter=delimiter))
    return row if is_last or next(source, None) is not None else None


def enter(manager: Any) -> tuple[Any, Any]:
    """What a `with` is to call at its end, and what it binds."""
    kind = type(manager)
    methods = [next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
               for name in ("__enter__", "__exit__")]
    if None in methods:
        with manager:  # which has its own words for that
            pass
    begin, end = (each.__get__(manager, kind) if hasattr(each, "__get__") else each
                  for each in cast(list[Any], methods))
    return end, begin()


def is_sequence(subject: object) -> bool:
    match subject:
        case [*_]:
            return True
    return False


def is_mapping(subject: object) -> bool:
    match subject:
        case {}:
            return True
    return False


def entry_of(mapping: Any, key: object) -> tuple[Any] | None:
    value = mapping.get(key, absent := object())
    return None if value is absent else (value,)


def attribute_of(subject: object, name: str) -> tuple[Any] | None:
    value = getattr(subject, name, absent := object())
    return None if value is absent else (value,)


def failing_after(items: list[Any], failure: BaseException) -> Iterator[Any]:
    yield from items
    raise failure


def snapshot(mapping: Any) -> Any:
    """For ** in a call, which has its own words for what is no mapping."""
    return {**mapping} if hasattr(mapping, "keys") else mapping
