"""Tells a script which classes the records of another's dataset may have, so that its functions
can run their methods and properties natively.

A script *offers* its classes in an attachment that is named after its dataset. Loading them takes
time, so that waits until a function names one of their members.
"""

import pickle
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rddfs import _engine
from rddfs.base import channel, wire
from rddfs.capture import classes, closures, instances
from rddfs.compiler.safety import effects, shared_state
from rddfs.compiler.safety.effects import Effects


class Offer(NamedTuple):
    members: dict[bytes, set[str]] = {}  # of the classes, by their identities
    effects: Effects = Effects()  # of the script's functions
    affected: frozenset[str] = frozenset()  # see shared_state.py
    has_open_tuple: bool = False  # see instances.any_open_tuple()

    def joined(self, other: "Offer") -> "Offer":
        return Offer(self.members | other.members, self.effects | other.effects,
                     self.affected | other.affected, self.has_open_tuple or other.has_open_tuple)


received = Offer()  # from all the scripts that this one builds on


def _attachment_name(dataset: str, arguments: Sequence[str]) -> bytes:
    return _engine.digest(wire.pack(["classes", dataset, *arguments]))


def offer(dataset: str, arguments: Sequence[str], own: Iterable[type], all_effects: Effects,
          affected: set[str]) -> None:
    """Passes on what this script has received as well."""
    known = [cls for cls in own if classes.is_known(cls)]
    members = {classes.identify(cls): shared_state.names_in(cls.__mro__) for cls in known}

    # The ids of objects mean nothing in another process.
    state = frozenset(key for key in effects.state_of(known) if isinstance(key, int))
    portable = all_effects._replace(changed=frozenset(), installed=frozenset())
    if all_effects.may_change(state):
        portable |= effects.ANYTHING

    whole = received.joined(
        Offer(members, portable, frozenset(affected), instances.any_open_tuple()))
    if whole.members or whole.affected or whole.has_open_tuple:
        channel.attach_for_good(_attachment_name(dataset, arguments), pickle.dumps(whole))


def receive(dataset: str, arguments: Sequence[str]) -> None:
    global received
    try:
        offered = closures.fetch(_attachment_name(dataset, arguments))
    except channel.EngineError:
        return  # It has nothing to offer.
    received = received.joined(pickle.loads(offered))


def load(names: set[str]) -> tuple[list[type], Effects]:
    """For a function that mentions these names: the classes, and what other code may do to them."""
    if all(map(names.isdisjoint, received.members.values())):
        return [], Effects()
    return list(filter(None, map(classes.borrow, received.members))), received.effects
