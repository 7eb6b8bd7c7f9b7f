"""The library's iterators that have state, written again as generators for the compiler to inline.

These never run as they are. Each is right only for the arguments that library.py gives it.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_INTS, _FLOATS, _OBJECTS = range(3)  # how sum() is adding; it may also be the list of what is left
_LEAST, _MOST = -2**63, 2**63 - 1
_IS_RECENT = sys.version_info >= (3, 14)  # which keeps what ints and complex numbers lose as well


def _fits(number: int) -> bool:
    return _LEAST <= number <= _MOST


def manner_of_sum(total: Any) -> Any:
    """From Python 3.12, sum() makes up for the rounding of floats."""
    if type(total) is int and _fits(total):
        return _INTS
    if type(total) is float:
        return _FLOATS
    return [] if _IS_RECENT and type(total) is complex else _OBJECTS


def add_to_sum(total: Any, manner: Any, lost: float, item: Any) -> tuple[Any, Any, float]:
    if manner == _INTS:
        total = total + item
        if not ((type(item) is int or type(item) is bool) and _fits(item) and _fits(total)):
            manner = _OBJECTS if type(total) is int else manner_of_sum(total)
    elif manner == _OBJECTS:
        total = total + item
    elif manner != _FLOATS:
        manner.append(item)
    elif type(item) is float or _IS_RECENT and isinstance(item, int):
        term = float(item)
        before, total = total, total + term
        lost += before - total + term if abs(before) >= abs(term) else term - total + before
    elif isinstance(item, int) and _fits(item):
        total += float(item)
    else:
        total = end_sum(total, manner, lost) + item
        manner = [] if _IS_RECENT and type(total) is complex else _OBJECTS
    return total, manner, lost


def end_sum(total: Any, manner: Any, lost: float) -> Any:
    if manner == _FLOATS and lost and math.isfinite(lost):
        return total + lost
    return sum(manner, total) if type(manner) is list else total


def csv_row(line: str, delimiter: str) -> Any:
    """library.py has the machine do this. It gives None if the row goes on in the next line."""


def csv_rest(lines: list[str], delimiter: str, is_last: bool) -> Any:
    """And CPython this."""


def read_csv(lines: Iterator[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        row = csv_row(line, delimiter)
        if row is None:
            begun = [line]
            for line in lines:
                begun.append(line)
                row = csv_rest(begun, delimiter, False)
                if row is not None:
                    break
            else:
                row = csv_rest(begun, delimiter, True)
        yield row


def islice(items: Iterator[Any], start: int, stop: int | None) -> Iterator[Any]:
    place = 0
    if stop is None or start > 0 or stop > 0:
        for item in items:
            if place >= start and (stop is None or place < stop):
                yield item
            place += 1
            if stop is not None and place >= stop and place >= start:
                break


def takewhile(test: Callable[[Any], object], items: Iterable[Any], /) -> Iterator[Any]:
    for item in items:
        if not test(item):
            break
        yield item


def dropwhile(test: Callable[[Any], object], items: Iterable[Any], /) -> Iterator[Any]:
    dropping = True
    for item in items:
        if not (dropping and test(item)):
            dropping = False
            yield item


def accumulate(items: Iterable[Any], function: Callable[[Any, Any], Any]) -> Iterator[Any]:
    started = False
    total = None
    for item in items:
        total = function(total, item) if started else item
        started = True
        yield total


def pairwise(items: Iterable[Any], /) -> Iterator[tuple[Any, Any]]:
    started = False
    previous = None
    for item in items:
        if started:
            yield previous, item
        previous = item
        started = True


def pairs(pool: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    for place, item in enumerate(pool, 1):
        for other in pool[place:]:
            yield item, other


def product(left: tuple[Any, ...], right: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
    for item in left:
        for other in right:
            yield item, other
