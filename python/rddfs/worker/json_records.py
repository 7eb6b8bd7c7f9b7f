"""Parsing the text of a record of jsonFile."""

import json
from typing import Any

_ON_BAD_LINES = 'With on_bad_lines="skip", such lines go to NAME.rdd/rejects.'
_MULTI_LINE = "If values span lines, share one, or are the items of an array, give multiLine=True."


def parse_line(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        error.args = (f"{error}\n  {_MULTI_LINE} {_ON_BAD_LINES}",)
        raise


def parse_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        error.args = (f"{error}\n  {_ON_BAD_LINES}",)
        raise


def fault_in(text: str) -> str | None:
    """For reader/text/json_records.c: why the text cannot be parsed, if it cannot."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        cause = error.msg.replace("':'", "colon").removesuffix(" at")
        return f"invalid JSON ({cause} at character {error.pos + 1})"
    except (ValueError, RecursionError):
        return "the JSON is nested too deeply, or has too long a number"
    return None
