"""The task that a worker is running: its place in the job, and what it adds to accumulators."""

import contextlib
import copy
import pickle
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import rddfs.capture.closures


class Task(NamedTuple):
    partition: int
    partitions: int
    attempt: int


class Tally(Protocol):
    """A task's copy of an accumulator."""

    number: int  # the accumulator's
    terms: int  # how many were added
    total: Any
    is_reported: bool  # whether the running task will report it

    def restart(self) -> None:
        """Makes it as it was when it was loaded, for another task."""


class Update(NamedTuple):
    accumulator: int
    terms: int
    total: bytes  # a record's pickle


current: Task | None = None

_loading: list[list[Tally]] = []
_owners: list[tuple[object, list[Tally]]] = []
_saved: list[tuple[Tally, Any, int]] = []


def begin(partition: int, partitions: int, attempt: int) -> None:
    global current
    current = Task(partition, partitions, attempt)
    while _owners:
        for tally in _owners.pop()[1]:
            tally.is_reported = False  # A class or a module may still hold it.


@contextlib.contextmanager
def loading() -> Iterator[list[Tally]]:
    """Gathers the tallies that are unpickled meanwhile."""
    _loading.append([])
    try:
        yield _loading[-1]
    finally:
        _loading.pop()


def enlist(tally: Tally) -> None:
    """Only a tally that comes with a function is reported."""
    if _loading:
        _loading[-1].append(tally)
        tally.is_reported = True


def own(function: object, tallies: list[Tally]) -> None:
    if tallies:
        _owners.append((function, tallies))


def save_tallies() -> None:
    """Before a rehearsal, which then adds to copies of their totals."""
    for tally in {id(each): each for _, tallies in _owners for each in tallies}.values():
        _saved.append((tally, tally.total, tally.terms))
        tally.total = copy.deepcopy(tally.total)


def restore_tallies() -> None:
    while _saved:
        tally, total, terms = _saved.pop()
        tally.total, tally.terms = total, terms


def take_updates(functions: Iterable[object]) -> bytes:
    """What these functions, all of one step, have added. Empty if nothing."""
    wanted = set(map(id, functions))
    updates = [(tally.number, tally.terms, rddfs.capture.closures.dump_record(tally.total))
               for function, tallies in _owners if id(function) in wanted
               for tally in tallies if tally.terms]
    return pickle.dumps(updates) if updates else b""


def read_updates(data: bytes) -> list[Update]:
    return [Update(*fields) for fields in pickle.loads(data)] if data else []
