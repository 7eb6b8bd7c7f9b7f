"""What a format is made of, and what has been found out about one file."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from rddfs.logs.spellings import Calendar

Entry = dict[str, Any]
Parser = Callable[[str], Entry | None]  # None or a ValueError, for a text that is no entry
Rows = Sequence[Sequence[str]]  # of spellings


class Layout(NamedTuple):
    """Files with equal layouts are read by one function."""

    format: "Format"
    spellings: tuple[str, ...] = ()  # of its times: several while its dates are ambiguous
    detail: Any = None  # for the format's own use
    first_day: date | None = None  # see Calendar

    @property
    def spelling(self) -> str:
        (only,) = self.spellings
        return only


class Joining(NamedTuple):
    """How lines make entries, where an entry may have several."""

    starts: Callable[[str], Any]  # whether a line is sure to be the first of its entry
    ends: Callable[[str], Any] = lambda line: False  # or the last
    # Gives each entry's lines with line feeds between them, if `starts` does not say enough.
    join: Callable[[Iterator[str]], Iterator[str]] | None = None


class Format(NamedTuple):
    name: str
    # The spellings and the detail that a file's first lines have, if they are in this format.
    fit: Callable[[Sequence[str], Rows], tuple[tuple[str, ...], Any] | None]
    parser: Callable[[Layout, Calendar], Parser]
    joining: Callable[[Layout], Joining] | None = None


def most_match(pattern: str | re.Pattern[str], lines: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(re.compile(pattern).match, lines))) >= len(lines)
