"""The fields of a message, as base/wire.h lays them out."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable
from typing import Any

_HEAD = struct.Struct("<cQ")
_NUMBER = b"n"
_BYTES = b"b"
_SMALL_NUMBERS = [_HEAD.pack(_NUMBER, number) for number in range(256)]  # most of a native form


def pack(fields: Iterable[int | bytes | str]) -> bytes:
    """Encodes numbers, bytes and text, the last as the file system would."""
    pieces = []
    for field in fields:
        if type(field) is int and 0 <= field < 256:
            pieces.append(_SMALL_NUMBERS[field])
        elif isinstance(field, int):
            pieces.append(_HEAD.pack(_NUMBER, field))
        else:
            data = os.fsencode(field) if isinstance(field, str) else field
            pieces += _HEAD.pack(_BYTES, len(data)), data
    return b"".join(pieces)


def unpack(data: bytes) -> list[Any]:
    """Decodes fields, each an int or bytes: the message's type says which."""
    fields: list[Any] = []
    at = 0
    while at + _HEAD.size <= len(data):
        tag, number = _HEAD.unpack_from(data, at)
        at += _HEAD.size
        if tag == _NUMBER:
            fields.append(number)
        elif tag == _BYTES:
            fields.append(data[at:at + number])
            at += number
        else:
            raise ValueError("a message holds a field of unknown kind")
    if at != len(data):
        raise ValueError("a message ends inside a field")
    return fields
