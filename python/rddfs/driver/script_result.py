"""Decides what a script's dataset is."""

import io
import pickle
import re
from typing import Any, NamedTuple

from pyspark import RDD
from pyspark.operations import saving
from rddfs.base import channel
from rddfs.base.protocol import Message
from rddfs.driver import table_rows
from rddfs.driver.script import Last
from rddfs.graph import actions
from rddfs.graph.plan import Literal, Step
from rddfs.shell import output_lines
from rddfs.worker import rendering

_PLAIN_CSV = re.compile(r"(?<!\.excel)\.csv(\.gz|\.zst)?\.py$")


class NoResult(Exception):
    pass


class Result(NamedTuple):
    records: Step
    lines: Step | None = None  # their text, or a shell script's blocks, where no format applies


def _records_of(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, (set, frozenset)):
        return rendering.in_order(value)
    return [value]


def of_value(value: object) -> Result:
    if isinstance(value, RDD):
        return Result(value.step)
    if table_rows.is_table(value):
        return Result(table_rows.Table(value).step)
    try:
        return Result(Literal([_records_of(value)]))
    except (pickle.PicklingError, TypeError, NotImplementedError) as error:
        advice = "call it" if callable(value) else "end with an RDD, or a list of plain values"
        raise NoResult(f"the script ends with a {type(value).__name__}, which cannot be its "
                       f"result: {advice}\n  ({error})") from None


def _printed(text: bytes) -> Result:
    lines = Literal([list(output_lines.text_or_bytes([text]))])
    return Result(lines, lines)


def of_table(last: Last, path: str) -> Result | None:
    """If the script's result is a table. That has to be read before Python's exit handlers run."""
    if not (last.is_expression and table_rows.is_table(last.value)) or len(saving.saved) == 1:
        return None
    actions.flush_output()
    if channel.request(Message.PRINTED)[0]:
        return None

    table = table_rows.Table(last.value)
    if not (table.is_empty and _PLAIN_CSV.search(path)):
        return Result(table.step)

    import csv  # Seldom needed.

    header = io.StringIO()  # which no record is there to give
    csv.writer(header).writerow(table.names)
    return Result(table.step, Literal([[header.getvalue().removesuffix("\r\n")]]))


def of_script(last: Last) -> Result:
    """The first that exists of the four results that rddfs(7) lists."""
    if isinstance(last.value, RDD):
        return Result(last.value.step)
    if len(saving.saved) == 1:
        return Result(saving.saved[0], saving.as_lines(saving.saved[0]))
    (text,) = channel.request(Message.PRINTED)
    if isinstance(text, bytes) and text:
        return _printed(text)
    if last.is_expression and last.value is not None:
        return of_value(last.value)
    if saving.saved:
        raise NoResult(f"the script saves {len(saving.saved)} RDDs, but a dataset is one: "
                       "end the script with the RDD that you want, or give each its own script")
    raise NoResult("the script has no result: end it with an RDD or another value, or have it "
                   "print or call saveAsTextFile\n  (what an RDD's functions print goes to log)")
