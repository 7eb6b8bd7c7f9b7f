"""A record's repr, short enough for an error message however large the record is."""

import itertools
import reprlib
from collections.abc import Iterable

_MOST_ITEMS = 8
_MOST_TEXT = 200
_MOST_CHARACTERS = 600


class _Abridger(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 4
        self.maxtuple = self.maxlist = self.maxdict = self.maxset = _MOST_ITEMS
        self.maxstring = self.maxother = _MOST_TEXT

    def repr_ResultIterable(self, group: Iterable[object], level: int) -> str:
        return self.repr_list(list(itertools.islice(group, _MOST_ITEMS + 1)), level)


def show(record: object) -> bytes:
    text = _Abridger().repr(record)
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS] + "..."
    return text.encode(errors="backslashreplace")
