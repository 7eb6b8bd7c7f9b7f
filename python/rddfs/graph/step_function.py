"""A step's function in the driver: fingerprinted, lowered and pickled when first needed."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from rddfs import compiler
from rddfs.base import channel
from rddfs.base.protocol import Flag
from rddfs.capture import classes, closures, instances
from rddfs.capture.fingerprint import Fingerprint
from rddfs.compiler import Role
from rddfs.compiler.safety import conduct, effects, shared_state
from rddfs.compiler.safety.effects import Effects
from rddfs.graph import upstream_classes
from rddfs.worker.bundles import Member

# Of all the script's functions so far. Any of them may have left its mark on a worker.
_effects = Effects()
_classes: dict[type, None] = {}  # which its records may have
_affected: set[str] = set()  # members of those, and of modules: see shared_state.py


def _take_in(more: Effects) -> None:
    global _effects
    if (joined := _effects | more) != _effects:
        _effects = joined  # An object that stays the same keeps _is_belied()'s answers good.


def _may_set_decimal_context() -> bool:
    """A library that has set the driver's as it was imported will do the same in a worker."""
    if _effects.names & {"getcontext", "setcontext", "localcontext", "DefaultContext"}:
        return True
    decimal = sys.modules.get("decimal")
    context = decimal and decimal.getcontext()
    return context is not None and (
        (context.prec, context.rounding, context.Emin, context.Emax, context.capitals,
         sum(context.traps.values())) != (28, "ROUND_HALF_EVEN", -999999, 999999, 1, 3))


def _meet_classes(reach: Fingerprint) -> None:
    borrowed, upstream_effects = upstream_classes.load(reach.names)
    _take_in(upstream_effects)
    _classes.update(dict.fromkeys(reach.classes + borrowed))
    if channel.setup.native:
        compiler.remember_classes(reach.classes + borrowed)


def _note_affected(reach: Fingerprint, own: conduct.Conduct) -> None:
    """Loading a function gives its classes the members that they had when it was captured."""
    changed = [cls for cls in reach.classes if classes.has_changed(cls)]
    _affected.update(shared_state.names_in(changed))
    if own.keeps_state:
        loaded = [sys.modules[each.name] for each in reach.modules if each.name in sys.modules]
        _affected.update(shared_state.affected([*_classes, *loaded], _effects))


def offer_classes(dataset: str, arguments: Sequence[str]) -> None:
    """To the scripts that will build on this one."""
    upstream_classes.offer(dataset, arguments, _classes, _effects, _affected)


def is_per_record(function: Callable[..., Any]) -> bool:
    """Whether a function of a partition gives the same as a flat map that can run natively."""
    return channel.setup.native and compiler.is_per_record(function, _effects)


class Function:
    """It is captured once, even if two steps share it."""

    def __init__(self, function: Callable[..., Any], role: Role | None) -> None:
        """Without a role it takes several partitions, which only CPython can do."""
        self.function = function
        self.role = role
        self.closure: closures.Closure | None = None
        self.lowered: compiler.Lowered | None = None
        self.obstacle = ""  # why it is not lowered
        self.flags = 0
        self.sharers: list[Function] = []  # of earlier steps, in order, which its pickle has too
        self.body = b""  # the digest of its step's, once that is sent
        self.conduct: conduct.Conduct
        self._has_modules = False
        self._occasion: object = None
        self._judged_by: Effects | None = None
        self._was_belied = False

    def release(self) -> None:
        """It will be captured again, as it is by then."""
        fresh = Function(self.function, self.role)
        self.__dict__ = vars(fresh)

    @functools.cached_property
    def _state(self) -> dict[object, Any]:
        return effects.state_of(self.function) | ({"module": None} if self._has_modules else {})

    def capture(self, earlier: Callable[[], Sequence["Function"]], stage_changes: bool,
                occasion: object) -> closures.Closure:
        """`earlier` gives the functions before it in its stage. The script does not run between
        captures on the same `occasion`."""
        if self.closure:
            return self.closure

        reach = Fingerprint(self.function)
        _meet_classes(reach)
        open_tuples = upstream_classes.received.has_open_tuple or instances.any_open_tuple()
        own = self.conduct = conduct.of(self.function, self.role, _classes, open_tuples)
        _take_in(conduct.effects_of(reach, own))
        self._has_modules, self._occasion = bool(reach.modules), occasion

        changes = own.changes_arguments or own.keeps_state or own.compares_objects
        leaked = [key for each in earlier() for key in each.conduct.leaked] if changes else []
        self.flags = Flag.CHANGES if changes else 0
        # A function of a partition sees all of its records anyway. That it runs unread code, as
        # pipe() does, is no reason to deny a follower the new ones as a partition.
        is_unread = own.is_opaque and self.role in (Role.PARTITION, None)
        if own.keeps_state and not is_unread or own.changes_arguments and leaked:
            self.flags |= Flag.KEEPS_STATE
        if own.changes_arguments:
            _take_in(Effects().changing(leaked))
        if _may_set_decimal_context():
            self.flags |= Flag.SETS_CONTEXT
        sees_affected = reach.names & (_affected | upstream_classes.received.affected)
        _note_affected(reach, own)
        if sees_affected or any(name.startswith("__") for name in _affected):  # called unasked
            self.flags |= Flag.SEES_CLASS_STATE
        self._lower()
        self._find_sharers(earlier, changes or stage_changes)

        # The machine copies texts and numbers freely.
        members = [each._as_member(occasion, not own.compares_addresses) for each in self.sharers]
        members.append(self._as_member(occasion))
        if self.sharers:
            reach = Fingerprint([member.function for member in members])
        is_pure = not (own.keeps_state or own.has_effects or own.has_finalisers or self.sharers
                       or self.flags & Flag.SETS_CONTEXT)
        self.closure = closures.capture(members, reach, is_pure)
        self.flags |= self.closure.flags
        return self.closure

    def _lower(self) -> None:
        if not channel.setup.native:
            self.obstacle = "--no-native"
        elif self.role is None:
            self.obstacle = "it takes several partitions"
        else:
            try:
                self.lowered = compiler.translate(self.function, self.role, _effects, self.conduct)
            except compiler.Unsupported as reason:
                self.obstacle = str(reason)

    def _is_belied(self) -> bool:
        """Every later function of its stage asks."""
        if self.lowered is not None and self._judged_by is not _effects:
            self._judged_by, self._was_belied = _effects, self.lowered.is_belied_by(_effects)
        return self._was_belied

    def _as_member(self, occasion: object, natively: bool = True) -> Member:
        holds = natively and occasion is self._occasion and not self._is_belied()
        return Member(self.function, self.lowered.callouts if self.lowered and holds else None)

    def _find_sharers(self, find_earlier: Callable[[], Sequence["Function"]],
                      changes: bool) -> None:
        """Without any change, two steps share an object only so that it is equal to itself."""
        if not changes and not self.conduct.identities:
            return
        earlier = find_earlier()
        found = set(earlier if self.conduct.compares_addresses else ())
        for other in earlier:
            if self.conduct.identities & other.conduct.given:
                found.update([other, *other.sharers])
            if self.conduct.is_opaque and other.conduct.is_opaque:
                self.flags |= Flag.SHARES  # They may use the same library's state.
            if not (changes and (self._state and other._state or other._is_belied())):
                continue
            common = [key for key in self._state.keys() & other._state.keys()
                      if not isinstance(key, tuple) or _effects.may_assign(key[1], None, False)]
            if common or other._is_belied():
                self.flags |= Flag.SHARES
            if other._is_belied() or not all(isinstance(key, str) for key in common):
                found.update([other, *other.sharers])
        self.sharers = [other for other in earlier if other in found]

    @property
    def is_repeatable(self) -> bool:
        """Once it is captured: whether nothing could tell how often it is called."""
        return not (self.flags or self.conduct.has_effects or self.conduct.has_finalisers)

    @property
    def execution(self) -> str:
        if self.lowered is None:
            return f"python: {self.obstacle}"
        reason = self.lowered.call_out
        return f"native, with call-outs: {reason}" if reason else "native"
