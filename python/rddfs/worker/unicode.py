"""Tells the machine (native/types/unicode.c) what this Python knows of a character."""

import unicodedata

_CAPITAL_SIGMA = "\u03a3"  # its lower case depends on its place in the word
_ASCII_TWINS = "\u0130\u0131\u017f\u212a"


def _regex_class(category: str) -> str:
    if category == "Nd":
        return "digit"
    return "word" if category[0] in "LN" else "other"


def describe(code: int) -> tuple[int, str, str, str, str]:
    """The bits of `enum trait`, then the lower, upper, title and folded cases."""
    character = chr(code)
    category = unicodedata.category(character)
    settled = (
        category != "Cn"
        and _regex_class(category) == _regex_class(unicodedata.ucd_3_2_0.category(character))
        and character.isalnum() == (_regex_class(category) != "other")
    )
    traits = (
        character.isalpha(),
        character.isdecimal(),
        character.isdigit(),
        character.isnumeric(),
        character.isspace(),
        character.islower(),
        character.isupper(),
        category == "Lt",
        character.isprintable(),
        not settled,
        character in _ASCII_TWINS,
    )
    return (
        sum(trait << place for place, trait in enumerate(traits)),
        "" if character == _CAPITAL_SIGMA else character.lower(),
        character.upper(),
        character.title(),
        character.casefold(),
    )
