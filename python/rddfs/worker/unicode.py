"""Tells the machine (unicode.c and unicode_data.c) what this Python knows of a character."""

import enum
import functools
import unicodedata

_CAPITAL_SIGMA = "\u03a3"  # its lower case depends on its place in the word
_HANGUL_LETTERS = range(0x1100, 0x1200)
_SUPPLEMENTARY_SCRIPTS = range(0x10000, 0x20000)
_ASCII_TWINS = "\u0130\u0131\u017f\u212a"
_FORMS = {name: functools.partial(unicodedata.normalize, name)
          for name in ("NFC", "NFD", "NFKC", "NFKD")}

NFC, NFD, NFKC, NFKD = _FORMS.values()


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
    JOINS = 1 << 11
    NOT_NFC = 1 << 12
    NOT_NFD = 1 << 13
    NOT_NFKC = 1 << 14
    NOT_NFKD = 1 << 15
    KNOWN = 1 << 16


class Property(enum.IntEnum):
    """enum property"""

    CATEGORY = 0
    COMBINING = 1
    BIDIRECTIONAL = 2
    EAST_ASIAN_WIDTH = 3
    MIRRORED = 4
    DECOMPOSITION = 5
    NAME = 6
    DECIMAL = 7
    DIGIT = 8
    NUMERIC = 9


def property_of(number: int, character: str) -> object:
    """False if it has none."""
    try:
        return getattr(unicodedata, Property(number).name.lower())(character)
    except ValueError:
        return False


def _may_join(character: str) -> bool:
    """Marks and Hangul's letters do. So do a few letters of the rare scripts, as they are added."""
    category, code = unicodedata.category(character), ord(character)
    return (category[0] == "M" or code in _HANGUL_LETTERS
            or code in _SUPPLEMENTARY_SCRIPTS and category[0] != "S")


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
        Trait.JOINS: any(_may_join(form(character)[0]) for form in _FORMS.values()),
        **{Trait[f"NOT_{name}"]: form(character) != character for name, form in _FORMS.items()},
        Trait.KNOWN: True,
    }
    return (
        sum(trait for trait, holds in traits.items() if holds),
        "" if character == _CAPITAL_SIGMA else character.lower(),
        character.upper(),
        character.title(),
        character.casefold(),
    )
