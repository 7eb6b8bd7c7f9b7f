"""Tells the machine (native/types/unicode.c) what this Python knows of a character."""

import enum
import unicodedata

_CAPITAL_SIGMA = "\u03a3"  # its lower case depends on its place in the word
_ASCII_TWINS = "\u0130\u0131\u017f\u212a"


class Trait(enum.IntFlag):
    """enum trait"""

    ALPHA = 1 << 0
    DECIMAL = 1 << 1
    DIGIT = 1 << 2
    NUMERIC = 1 << 3
    SPACE = 1 << 4
    LOWER = 1 << 5
    UPPER = 1 << 6
    TITLE = 1 << 7
    PRINTABLE = 1 << 8
    UNSETTLED = 1 << 9
    ASCII_TWIN = 1 << 10
    KNOWN = 1 << 11


def _regex_class(category: str) -> str:
    if category == "Nd":
        return "digit"
    return "word" if category[0] in "LN" else "other"


def describe(code: int) -> tuple[int, str, str, str, str]:
    """Its traits, then the lower, upper, title and folded cases."""
    character = chr(code)
    category = unicodedata.category(character)
    settled = (
        category != "Cn"
        and _regex_class(category) == _regex_class(unicodedata.ucd_3_2_0.category(character))
        and character.isalnum() == (_regex_class(category) != "other")
    )
    traits = {
        Trait.ALPHA: character.isalpha(),
        Trait.DECIMAL: character.isdecimal(),
        Trait.DIGIT: character.isdigit(),
        Trait.NUMERIC: character.isnumeric(),
        Trait.SPACE: character.isspace(),
        Trait.LOWER: character.islower(),
        Trait.UPPER: character.isupper(),
        Trait.TITLE: category == "Lt",
        Trait.PRINTABLE: character.isprintable(),
        Trait.UNSETTLED: not settled,
        Trait.ASCII_TWIN: character in _ASCII_TWINS,
        Trait.KNOWN: True,
    }
    return (
        sum(trait for trait, holds in traits.items() if holds),
        "" if character == _CAPITAL_SIGMA else character.lower(),
        character.upper(),
        character.title(),
        character.casefold(),
    )
