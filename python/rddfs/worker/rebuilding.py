"""Makes real the machine's sets, deques and matches, and its rarer iterators.

What CPython does next with one of these can rest on how it came about, so each is made again in
the steps that led to it. engine/native/ calls these functions by name.
"""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rddfs.capture import sets
from rddfs.worker import callouts

Original = tuple[str, int, str]  # a pattern's source, its flags and the method

make_set = sets.make


def _advanced(iterator: Iterator[Any], steps: int) -> Iterator[Any]:
    collections.deque(itertools.islice(iterator, steps), maxlen=0)
    return iterator


def _broken(kind: str) -> Iterator[Any]:
    raise RuntimeError(f"{kind} changed size during iteration")
    yield


def resume_set(members: Any, size: int, given: int) -> Iterator[Any]:
    if members is None:  # It has ended.
        return iter(())
    return _advanced(iter(members), given) if len(members) == size else _broken("Set")


def resume_dict(entries: dict[Any, Any], view: int, given: int, size: int,
                removals: Sequence[Any] | None, started: int, version: int) -> Iterator[Any]:
    """The iterator began at the version `started`. Each later one added a key, or removed one."""
    log = iter(removals or ())
    removed = {when: (place, key) for when, place, key in zip(log, log, log)}
    oldest = min(started, min(removed, default=version + 1) - 1)
    if oldest == version:
        if len(entries) != size:
            return _broken("dictionary")
        return _advanced(iter(callouts.make_view(entries, view)), given)

    keys, changed = list(entries), {}
    for when in range(version, oldest, -1):
        if when in removed:
            keys.insert(*removed[when])
        elif keys:
            changed[when] = keys.pop()
        else:
            return _broken("dictionary")

    values = dict(entries)
    entries.clear()
    for key in keys:
        entries[key] = None
    for when in range(oldest, version + 1):
        if when in removed:
            del entries[removed[when][1]]
        elif when in changed:
            entries[changed[when]] = None
        if when == started:
            is_same = len(entries) == size
            iterator = _advanced(iter(callouts.make_view(entries, view)), given)
    for key, value in values.items():
        entries[key] = value
    return iterator if is_same else _broken("dictionary")


def make_deque(items: Sequence[Any], most: int | None) -> collections.deque[Any]:
    return collections.deque(items, most)


def resume_deque(items: collections.deque[Any], given: int, has_changed: bool) -> Iterator[Any]:
    if not has_changed:
        return _advanced(iter(items), given)
    changed = collections.deque([0])
    iterator = iter(changed)
    changed.append(0)
    return iterator


def resume_zip(rows: Sequence[Sequence[Any]] | None, given: int) -> Iterator[Any]:
    return zip(*(callouts.resume_list(row, given) for row in rows or ()))


def resume_tee(shared: list[Any], given: int) -> Iterator[Any]:
    """`shared` is as in library/iterators.c."""
    def rest() -> Iterator[Any]:
        for place in itertools.count(given):
            if place + 1 == len(shared):
                if shared[0] is None or place >= len(shared[0]):
                    shared[0] = None
                    return
                shared.append(shared[0][place])
            yield shared[place + 1]

    return itertools.tee(rest(), 1)[0]


def resume_matches(original: Original, text: str, start: int, given: int) -> Iterator[Any]:
    return _advanced(re.compile(*original[:2]).finditer(text, start), given)


class _Scan:
    """The latest finditer() that a match was taken from, since a loop may want the next one too."""

    search: tuple[Original, str, int] | None = None
    matches: Iterator[Any]
    taken = 0


def make_match(original: Original, text: str, start: int, number: int) -> Any:
    """`number` counts the matches of a finditer() from 1, and is 0 for any other."""
    if not number:
        return getattr(re.compile(*original[:2]), original[2])(text, start)
    if _Scan.search != (original, text, start) or _Scan.taken >= number:
        _Scan.search, _Scan.taken = (original, text, start), 0
        _Scan.matches = resume_matches(original, text, start, 0)
    skipped, _Scan.taken = number - _Scan.taken - 1, number
    return next(_advanced(_Scan.matches, skipped))
