"""Tells whether a task can go on from where an earlier one ended, and give the same answer."""

import pickletools

from rddfs.capture.pickler import Pickler
from rddfs.worker import bundles

_SET_OPCODES = {"EMPTY_SET", "FROZENSET"}


def has_changed(function: object, pickle: bytes) -> bool:
    """Whether calling a function has altered what it holds, such as a counter or a set."""
    return Pickler().dumps(function) != Pickler().dumps(bundles.load(pickle)[0])


def holds_set(pickle: bytes) -> bool:
    """A set that is loaded and added to may iterate otherwise than one that was never stored."""
    return any(opcode.name in _SET_OPCODES for opcode, _, _ in pickletools.genops(pickle))
