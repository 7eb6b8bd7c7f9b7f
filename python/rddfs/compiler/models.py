"""The library's iterators that have state, written again as generators for the compiler to inline.

These never run as they are. Each is right only for the arguments that library.py gives it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any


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


def runs(items: Iterator[Any], key: Callable[[Any], Any]) -> Iterator[tuple[Any, list[Any]]]:
    """groupby(), with each group as a list."""
    run: list[Any] = []
    current = None
    ended = False
    while not ended:
        following: list[Any] = []
        rank = None
        for item in items:
            rank = key(item)
            if not run:
                current = rank
            elif current not in (rank,):
                following.append(item)
                break
            run.append(item)
        else:
            ended = True
        if run:
            yield current, run
        run = following
        current = rank
