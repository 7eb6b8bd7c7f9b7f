"""NAME.rdd/rejects: the script's inputs once more, read for what was skipped in them."""

from collections.abc import Callable, Iterator
from typing import Any

from rddfs.base.protocol import Storage
from rddfs.graph import sources, steps
from rddfs.graph.plan import Step

_others: list[Callable[[], Step]] = []


def _numbered(entries: Iterator[Any]) -> Iterator[tuple[str, int | None, str, str]]:
    """From the records of text_records.h, whose lines count from the start of a split."""
    before = 0
    for name, line, starts_file, reason, text in entries:
        if starts_file:
            before = 0
        if name is None:
            before += line
        else:
            shown = text.rstrip(b"\r\n").decode(errors="backslashreplace")
            yield name, before + line if line else None, reason, shown


def _of_input(options: sources.Options) -> Step:
    entries = sources.Files(options._replace(lists_rejects=True))
    entries.storage = Storage.MEMORY_AND_DISK  # so that splits are read in parallel, and once
    return steps.whole(steps.coalesce(entries, 1), _numbered)


def add_listing(make: Callable[[], Step]) -> None:
    """For an input whose records a function of ours skips."""
    _others.append(make)


def listings() -> list[Step]:
    """For each input that may skip something, a step of (file, line, reason, text)."""
    return [*map(_of_input, list(sources.lenient_inputs)), *(make() for make in _others)]
