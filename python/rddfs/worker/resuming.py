"""Tells whether a task can go on from where an earlier one ended, and give the same answer."""

import pickletools

_SET_OPCODES = {"EMPTY_SET", "FROZENSET"}


def holds_set(pickle: bytes) -> bool:
    """A set that is loaded and added to may iterate otherwise than one that was never stored."""
    return any(opcode.name in _SET_OPCODES for opcode, _, _ in pickletools.genops(pickle))
