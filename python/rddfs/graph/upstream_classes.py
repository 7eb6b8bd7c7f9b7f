"""Tells a script which classes the records of another's dataset may have, so that its functions
can run their methods and properties natively.

A script *offers* its classes in an attachment that is named after its dataset. Loading them takes
time, so that waits until a function names one of their members.
"""

import pickle
from collections.abc import Iterable, Sequence

from rddfs import _engine
from rddfs.base import channel, wire
from rddfs.capture import classes, closures, instances
from rddfs.compiler.safety import effects
from rddfs.compiler.safety.effects import Effects

_members: dict[bytes, frozenset[str]] = {}  # of the classes on offer, by their identities
_effects = Effects()  # of the scripts that made the offers
_open_tuples = False  # likewise


def _attachment_name(dataset: str, arguments: Sequence[str]) -> bytes:
    return _engine.digest(wire.pack(["classes", dataset, *arguments]))


def _members_of(cls: type) -> frozenset[str]:
    names = {name for base in cls.__mro__ if classes.is_known(base) for name in vars(base)
             if not name.startswith("__")}
    return frozenset(names - {*instances.field_names(cls), *getattr(cls, "__match_args__", ())})


def any_open_tuple() -> bool:
    """As instances.any_open_tuple(), here or upstream."""
    return _open_tuples or instances.any_open_tuple()


def offer(dataset: str, arguments: Sequence[str], own: Iterable[type],
          all_effects: Effects) -> None:
    """Passes on what this script was offered as well."""
    known = [cls for cls in own if classes.is_known(cls)]
    members = _members | {classes.identify(cls): _members_of(cls) for cls in known}
    if not members and not any_open_tuple():
        return

    # The ids of objects mean nothing in another process.
    state = frozenset(key for key in effects.state_of(known) if isinstance(key, int))
    portable = all_effects._replace(changed=frozenset(), installed=frozenset())
    if all_effects.may_change(state):
        portable |= effects.ANYTHING
    channel.attach_for_good(_attachment_name(dataset, arguments),
                            pickle.dumps((members, portable | _effects, any_open_tuple())))


def receive(dataset: str, arguments: Sequence[str]) -> None:
    global _effects, _open_tuples
    try:
        offered = closures.fetch(_attachment_name(dataset, arguments))
    except channel.EngineError:
        return  # It has no classes.

    members, more, open_tuples = pickle.loads(offered)
    _members.update(members)
    _effects |= more
    _open_tuples |= open_tuples


def load(names: set[str]) -> tuple[list[type], Effects]:
    """For a function that mentions these names: the classes, and what other code may do to them."""
    if all(map(names.isdisjoint, _members.values())):
        return [], Effects()
    return list(filter(None, map(classes.borrow, _members))), _effects
