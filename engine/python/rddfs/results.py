"""Decides what a script's dataset is."""

from collections.abc import Callable
from typing import Any

from pyspark import RDD
from pyspark.operations import saving
from rddfs import channel, rendering, steps
from rddfs.plan import Literal, Step
from rddfs.protocol import Message
from rddfs.script import Last

_QUOTING_SCRIPTS = (".csv.py", ".jsonl.py")


class NoResult(Exception):
    pass


def _verbatim(line: str | bytes) -> bytes:
    return rendering.Verbatim(line.encode() if isinstance(line, str) else line)


def _text_if_possible(line: bytes) -> str | bytes:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line


def _records_of(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, (set, frozenset)):
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=repr)
    return [value]


def of_value(value: object) -> Step:
    return value.step if isinstance(value, RDD) else Literal([_records_of(value)])


def _saved(would_quote: bool) -> Step:
    lines = saving.as_lines(saving.saved[0])
    return steps.map(lines, _verbatim) if would_quote else lines


def _printed(text: bytes, would_quote: bool) -> Step:
    convert: Callable[[bytes], object] = _verbatim if would_quote else _text_if_possible
    return Literal([[convert(line) for line in text.removesuffix(b"\n").split(b"\n")]])


def of_script(path: str, last: Last) -> Step:
    """The first that exists of the four results that rddfs(7) lists."""
    would_quote = path.endswith(_QUOTING_SCRIPTS)
    if isinstance(last.value, RDD):
        return last.value.step
    if len(saving.saved) == 1:
        return _saved(would_quote)
    (text,) = channel.request(Message.PRINTED)
    if isinstance(text, bytes) and text:
        return _printed(text, would_quote)
    if last.is_expression and last.value is not None:
        return of_value(last.value)
    if saving.saved:
        raise NoResult(f"the script saves {len(saving.saved)} RDDs, but a dataset is one: "
                       "end the script with the RDD that you want, or give each its own script")
    raise NoResult("the script has no result: end it with an RDD or another value, "
                   "or have it print or call saveAsTextFile")
