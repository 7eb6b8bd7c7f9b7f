"""Compiles a format of strptime() into steps for engine/native/types/time_parse.c.

A step is a directive's letter, a space for any white space, or "=" and a character in lower case.
"""

import itertools
import re
import sys

from rddfs.compiler.operands import Unsupported

_NUMBERS = frozenset("YymdHIMSf")
# Of two directives for one field, Python takes the later, or raises.
_FIELDS = {"Y": "year", "y": "year", "m": "month", "b": "month", "B": "month", "d": "day",
           "H": "hour", "I": "hour", "M": "minute", "S": "second", "f": "fraction", "z": "zone",
           "Z": "zone", "a": "weekday", "A": "weekday", "p": "half"}
_STENCIL_WIDTHS = {"Y": 4, "m": 2, "d": 2, "H": 2, "M": 2, "S": 2, "b": 3}
_STENCIL_BYTES = 32
_ABSENT = 0xff
_NEWEST_KNOWN = (3, 14)  # later versions accept more, and want a year with a day


def _step(piece: str) -> str:
    if piece.isspace():
        return " "
    if piece[0] != "%" or piece == "%%":
        return "=" + piece[0].lower()
    if piece[1:] not in _FIELDS:
        raise Unsupported(f"it parses times with {piece!r}")
    return piece[1:]


def _runs_on(step: str, following: str) -> bool:
    """Whether a step might have to leave to the next one something that it could take."""
    return step in {*_NUMBERS, "z"} and (following in _NUMBERS or following[1:].isdigit())


def _stencil(steps: list[str]) -> bytes:
    """A `struct stencil` for the steps at the start that mostly have one width."""
    expected, slack, covered = b"", b"", ""
    places = dict.fromkeys(_STENCIL_WIDTHS, _ABSENT)
    for step in steps:
        width = _STENCIL_WIDTHS.get(step, 1)
        if len(expected) + width > _STENCIL_BYTES or not (step in places or step[0] in "= "):
            break
        if step in places:
            places[step] = len(expected)
            expected += b"0" * width
            slack += (b"\x7f" if step == "b" else b"\x09") * width
        else:
            expected += step[-1].upper().encode()  # mostly the T of ISO 8601
            slack += b"\0"
        covered += step
    if covered.endswith(" "):  # more white space may follow
        expected, slack, covered = expected[:-1], slack[:-1], covered[:-1]
    bias = bytes(0x7f - each for each in slack)
    return (bytes([len(expected), len(covered), *places.values()])
            + expected.ljust(_STENCIL_BYTES, b"\0") + bias.ljust(_STENCIL_BYTES, b"\0"))


def compile_format(layout: str) -> tuple[bytes, str, bool]:
    """A stencil, the steps, and whether text that they do not match is sure to be a ValueError."""
    steps = [_step(piece) for piece in re.findall(r"\s+|%.?|.", layout, re.DOTALL)]
    fields = [_FIELDS[step] for step in steps if step[:1] not in ("=", " ")]
    known = sys.version_info[:2] <= _NEWEST_KNOWN
    lacks_year = "day" in fields and "year" not in fields
    if not layout.isascii() or len(set(fields)) < len(fields) or lacks_year and not known:
        raise Unsupported(f"it parses times with {layout!r}")
    is_final = known and not any(itertools.starmap(_runs_on, itertools.pairwise(steps)))
    return _stencil(steps), "".join(steps), is_final
