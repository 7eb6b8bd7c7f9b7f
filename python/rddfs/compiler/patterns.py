"""Translates regular expressions, from Python's own parse of them, for PCRE2.

The two disagree on what \\s, \\w, \\b, $ and ignoring case mean, so each is spelt out in terms on
which they agree. What they backtrack through differently is refused.
"""

import functools
import importlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from rddfs.compiler.constants import Pattern
from rddfs.compiler.operands import Unsupported
from rddfs.worker.unicode import Trait

Ranges = list[tuple[int, int]]

_parser = importlib.import_module("re._parser")

_LAST_ASCII = 0x7F
_LAST = 0x10FFFF
_SURROGATES = (0xD800, 0xDFFF)
_MOST_REPEATS = 1000

_ASCII_CLASSES: dict[str, Ranges] = {
    "DIGIT": [(0x30, 0x39)],
    "SPACE": [(0x09, 0x0D), (0x20, 0x20)],
    "WORD": [(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)],
}
_UNICODE_SPACES: Ranges = [
    (0x09, 0x0D), (0x1C, 0x20), (0x85, 0x85), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A),
    (0x2028, 0x2029), (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000)]
# PCRE2 looks up characters that are spelt out before it turns to its tables.
_PROPERTIES = {"DIGIT": r"0-9\p{Nd}", "NOT_DIGIT": r"\P{Nd}", "WORD": r"0-9A-Z_a-z\p{L}\p{N}"}
_ENDINGS = {"search": ("", ""), "match": (r"\G", ""), "fullmatch": (r"\G", r"\z")}


def _complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    gaps = []
    start = 0
    for low, high in sorted([*ranges, _SURROGATES, (_LAST + 1, _LAST + 1)]):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return gaps


def _other_cases(low: int, high: int) -> Iterator[tuple[int, int]]:
    if high > _LAST_ASCII:
        raise Unsupported("a pattern ignores the case of characters that are not ASCII")
    for code in range(low, high + 1):
        yield ord(chr(code).swapcase()), ord(chr(code).swapcase())


class _Writer:
    """Writes one dialect: for text that is all ASCII, or for any."""

    def __init__(self, unicode: bool, certain: set[int]) -> None:
        self.certain = certain  # the groups that every match sets just once
        self.unicode = unicode
        self.distrusted = 0

    def sequence(self, nodes: Any, flags: int, capturing: bool = True) -> str:
        """`capturing` is false where the two would leave different things in a group."""
        return "".join(self._node(str(kind), detail, flags, capturing) for kind, detail in nodes)

    def _node(self, kind: str, detail: Any, flags: int, capturing: bool) -> str:
        if kind in ("LITERAL", "NOT_LITERAL"):
            return self._set([("LITERAL", detail)], kind == "NOT_LITERAL", flags)
        if kind == "ANY":
            return self._set([] if flags & re.DOTALL else [("LITERAL", ord("\n"))], True, flags)
        if kind == "IN":
            members = [(str(name), value) for name, value in detail]
            negated = members[0][0] == "NEGATE"
            return self._set(members[negated:], negated, flags)
        if kind == "AT":
            return self._anchor(str(detail), flags)
        if kind == "BRANCH":
            return f"(?:{'|'.join(self.sequence(each, flags, capturing) for each in detail[1])})"
        if kind == "SUBPATTERN":
            return self._group(detail, flags, capturing)
        if kind in ("MAX_REPEAT", "MIN_REPEAT"):
            return self._repeat(detail, flags, capturing) + "?" * (kind == "MIN_REPEAT")
        if kind in ("ASSERT", "ASSERT_NOT"):
            opener = "<" * (detail[0] < 0) + ("=" if kind == "ASSERT" else "!")
            return f"(?{opener}{self.sequence(detail[1], flags, False)})"
        if kind == "GROUPREF" and detail in self.certain and not flags & re.IGNORECASE:
            return rf"\g{{{detail}}}"
        raise Unsupported("a pattern refers back to a group, or is atomic or possessive")

    def _group(self, detail: Any, flags: int, capturing: bool) -> str:
        number, added, removed, body = detail
        if number and not capturing:
            raise Unsupported("a pattern has a group in a look-around or deep in a repetition")
        if added & (re.ASCII | re.UNICODE):
            raise Unsupported("a pattern changes between ASCII and Unicode")
        inside = self.sequence(body, (flags | added) & ~removed, capturing)
        return f"({inside})" if number else f"(?:{inside})"

    def _repeat(self, detail: Any, flags: int, capturing: bool) -> str:
        least, most, body = detail
        endless = most == _parser.MAXREPEAT
        if most > 1 and body.getwidth()[0] == 0 or (least if endless else most) > _MOST_REPEATS:
            raise Unsupported("a pattern repeats what may be empty, or has a huge count")
        text = self.sequence(body, flags, capturing and (most <= 1 or _is_straight(body)))
        if len(body) != 1 or str(body[0][0]) not in ("LITERAL", "NOT_LITERAL", "ANY", "IN"):
            text = f"(?:{text})"
        return f"{text}{{{least},{'' if endless else most}}}"

    def _anchor(self, name: str, flags: int) -> str:
        if name == "AT_BOUNDARY":
            if not self.unicode or flags & re.ASCII:
                return r"\b"
            word = self._set([("CATEGORY", "CATEGORY_WORD")], False, flags)
            return f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
        if name == "AT_BEGINNING" and flags & re.MULTILINE:
            return r"(?<![^\n])"
        if name == "AT_END":
            return r"(?![^\n])" if flags & re.MULTILINE else r"(?=\n?\z)"
        if name == "AT_NON_BOUNDARY":
            raise Unsupported(r"a pattern has \B")
        return r"\z" if name == "AT_END_STRING" else r"\A"

    def _set(self, members: list[tuple[str, Any]], negated: bool, flags: int) -> str:
        ranges: Ranges = []
        properties = []
        for kind, detail in members:
            if kind != "CATEGORY":
                low, high = (detail, detail) if kind == "LITERAL" else detail
                ranges.append((low, high))
                if flags & re.IGNORECASE:
                    ranges += _other_cases(low, high)
                    self.distrusted |= Trait.ASCII_TWIN.value
                continue
            name = str(detail).removeprefix("CATEGORY_")
            base = name.removeprefix("NOT_")
            if base == "SPACE" or flags & re.ASCII or not self.unicode:
                wide = base == "SPACE" and not flags & re.ASCII
                known = _UNICODE_SPACES if wide else _ASCII_CLASSES[base]
                ranges += known if name == base else _complement(known)
            else:
                properties.append(name)
                self.distrusted |= Trait.UNSETTLED.value
        if properties:
            return self._with_properties(ranges, properties, negated)
        return self._plain(_complement(ranges if negated else _complement(ranges)))

    def _plain(self, ranges: Ranges) -> str:
        if not self.unicode:
            ranges = [(low, min(high, _LAST_ASCII)) for low, high in ranges if low <= _LAST_ASCII]
        if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            return f"\\x{{{ranges[0][0]:x}}}"
        if not self.unicode and ranges and ranges[-1][1] == _LAST_ASCII:
            # PCRE2 tests for a few gaps by comparing, where a table would take longer.
            gaps = [(low, high) for low, high in _complement(ranges) if high < _LAST_ASCII]
            return f"[^{_spell(gaps)}]" if gaps else "(?s:.)"
        return f"[{_spell(ranges)}]" if ranges else "(?:(?!))"

    def _with_properties(self, ranges: Ranges, properties: list[str], negated: bool) -> str:
        inside = _spell(_complement(_complement(ranges)))
        inside += "".join(_PROPERTIES.get(name, "") for name in properties)
        if "NOT_WORD" not in properties:
            return f"[{'^' * negated}{inside}]"
        # No property stands for \W, so it cannot share brackets with the rest.
        word = f"[{'^' * (not negated)}{_PROPERTIES['WORD']}]"
        if not inside:
            return word
        return f"(?:(?![{inside}]){word})" if negated else f"(?:(?![{inside}]){word}|[{inside}])"


def _spell(ranges: Ranges) -> str:
    return "".join(f"\\x{{{low:x}}}" + f"-\\x{{{high:x}}}" * (high > low) for low, high in ranges)


def _is_straight(nodes: Any) -> bool:
    """Whether there is only one way through, so that no group in it is ever backtracked into."""
    return all(_is_straight(detail[3]) if str(kind) == "SUBPATTERN"
               else str(kind) != "BRANCH" and "REPEAT" not in str(kind) for kind, detail in nodes)


def _certain_groups(nodes: Any) -> Iterator[int]:
    for kind, detail in nodes:
        if str(kind) == "SUBPATTERN":
            yield detail[0]
            yield from _certain_groups(detail[3])


def _certain_characters(nodes: Any) -> Iterator[str]:
    """In order, with a line feed for all that a match need not hold just so."""
    for kind, detail in nodes:
        if str(kind) == "SUBPATTERN" and not detail[1] & re.IGNORECASE:
            yield from _certain_characters(detail[3])
        else:
            is_plain = str(kind) == "LITERAL" and not _SURROGATES[0] <= detail <= _SURROGATES[1]
            yield chr(detail) if is_plain else "\n"


def _longest_literal(nodes: Any, flags: int) -> str:
    text = "" if flags & re.IGNORECASE else "".join(_certain_characters(nodes))
    return max(text.split("\n"), key=len)


@functools.cache
def translate(pattern: re.Pattern[Any], method: str = "search") -> Pattern:
    if not isinstance(pattern.pattern, str):
        raise Unsupported("a pattern is bytes")
    tree = _parser.parse(pattern.pattern, pattern.flags & ~re.DEBUG)
    before, after = _ENDINGS[method]
    for_ascii, for_unicode = (_Writer(unicode, set(_certain_groups(tree)))
                              for unicode in (False, True))
    return Pattern(before + for_ascii.sequence(tree, pattern.flags) + after,
                   before + for_unicode.sequence(tree, pattern.flags) + after,
                   pattern.groups, dict(pattern.groupindex), for_unicode.distrusted,
                   (pattern.pattern, int(pattern.flags), method),
                   _longest_literal(tree, pattern.flags))


def describe(pattern: re.Pattern[Any], method: str) -> list[object] | None:
    """For library/pattern_cache.c, which calls it in a worker. None leaves it to Python."""
    try:
        return list(translate(pattern, method))
    except Unsupported:
        return None


def replacement(pattern: re.Pattern[Any], template: str) -> list[str | int]:
    """The pieces of re.sub()'s template: texts, and the numbers of groups."""
    pieces: list[str | int] = []
    for text, escape in re.findall(r"([^\\]+)|\\(g<\w+>|\d+|.?)", template, re.ASCII | re.DOTALL):
        name = escape[2:-1] if escape.startswith("g<") else escape
        if text or escape in ("\\", "n", "r", "t"):
            pieces.append(text or {"n": "\n", "r": "\r", "t": "\t"}.get(escape, escape))
        elif name != escape and name in pattern.groupindex:
            pieces.append(pattern.groupindex[name])
        elif name in map(str, range(name == escape, min(pattern.groups, 9) + 1)):
            pieces.append(int(name))
        else:
            raise Unsupported(f"a replacement has \\{escape}")
    return pieces
