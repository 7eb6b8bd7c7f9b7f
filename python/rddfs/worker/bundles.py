"""A step's function as it travels to a worker: in one pickle with all that must share its objects.

That is its call-outs, and the functions of those earlier steps of its stage that it has state in
common with. PySpark pickles a whole stage at once, so scripts can count on that.
"""

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from rddfs.capture import closures
from rddfs.worker import tasks
from rddfs.worker.callouts import Callouts


class Member(NamedTuple):
    function: Callable[..., Any]
    callouts: Callouts | None  # if it was lowered


Loaded = tuple[Callable[..., Any], Callouts | None, list[Member]]

_tallies: weakref.WeakKeyDictionary[Callouts, list[tasks.Tally]] = weakref.WeakKeyDictionary()


def member(bundle: list[Member], place: int) -> Loaded:
    function, callouts = bundle[place]
    return function, callouts if callouts and callouts.bind() else None, bundle


def load(data: bytes) -> Loaded:
    """Each call gives a function with state of its own. It is the last of its bundle."""
    with tasks.loading() as tallies:
        bundle: list[Member] = closures.load_definition(data)
    function, callouts = bundle[-1]
    tasks.own(function, tallies)
    if callouts and tallies:
        _tallies[callouts] = tallies
    return member(bundle, -1)


def reuse(callouts: Callouts, function: object) -> None:
    """Lets another task have a function of which nothing has changed but its accumulators."""
    tallies = _tallies.get(callouts, [])
    for tally in tallies:
        tally.restart()
    tasks.own(function, tallies)
