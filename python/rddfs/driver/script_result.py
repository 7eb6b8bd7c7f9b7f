"""Decides what a script's dataset is."""

import pickle
import sys
from typing import Any, NamedTuple

from pyspark import RDD, remote
from pyspark.operations import saving
from pyspark.sql.types import make_row
from rddfs.base import channel
from rddfs.base.protocol import Message, ResultPart
from rddfs.driver import pictures, table_rows
from rddfs.driver.program_output import ProgramOutput
from rddfs.driver.script import Last
from rddfs.graph import actions, steps
from rddfs.graph.plan import Literal, Step
from rddfs.shell import output_lines
from rddfs.worker import rendering

_BLOCK_BYTES = 1 << 20


class NoResult(Exception):
    pass


class Result(NamedTuple):
    records: Step
    text: Step | None = None  # the file, where no format applies
    form: ResultPart = ResultPart.FILE  # of that
    columns: Step | None = None

    def parts(self) -> list[tuple[ResultPart, Step]]:
        pairs = (self.form, self.text), (ResultPart.COLUMNS, self.columns)
        return [(part, step) for part, step in pairs if step]


def _records_of(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, (set, frozenset)):
        return rendering.in_order(value)
    return [value]


def _is_frame(value: object) -> bool:
    """Of Spark's API. A module that has not been imported has no instances."""
    return isinstance(value, getattr(sys.modules.get("pyspark.sql.dataframe"), "DataFrame", ()))


def _is_lazy(value: object) -> bool:
    return isinstance(value, RDD) or _is_frame(value) or remote.is_frame(value)


def _written_frames() -> list[Any]:
    return list(getattr(sys.modules.get("pyspark.sql.writer"), "written", ()))


def of_value(value: Any) -> Result:
    if isinstance(value, RDD):
        return Result(value.step)
    if _is_frame(value):
        return Result(value.rdd.step, columns=Literal([[value.heading(has_zones=False)]]))
    if remote.is_frame(value):
        return Result(value.rdd.step,
                      columns=Literal([[make_row(value.columns, (None,) * len(value.columns))]]))
    if table_rows.is_table(value):
        table = table_rows.Table(value)
        return Result(table.step, columns=Literal([[table.heading]]) if table.names else None)
    try:
        return Result(Literal([_records_of(value)]))
    except (pickle.PicklingError, TypeError, NotImplementedError) as error:
        advice = "call it" if callable(value) else "end with an RDD, or a list of plain values"
        raise NoResult(f"the script ends with a {type(value).__name__}, which cannot be its "
                       f"result: {advice}\n  ({error})") from None


def _of_bytes(data: bytes, form: ResultPart) -> Result:
    blocks = Literal([[data[at:at + _BLOCK_BYTES] for at in range(0, len(data), _BLOCK_BYTES)]])
    return Result(steps.whole(blocks, output_lines.text_or_bytes), blocks, form)


def _printed() -> bytes:
    return bytes(channel.request(Message.PRINTED)[0])


def _of_picture(last: Last, path: str) -> Result | None:
    figure, format = pictures.figure_of(last.value), pictures.format_of(path)
    if not format:
        if figure and last.is_expression and not _printed():
            raise NoResult("the script ends with a figure, so its name must end with .png, .svg or "
                           ".pdf, as in chart.png.py")
        return None
    if not figure and not pictures.is_picture(_printed()):
        figure = pictures.current_figure()
    return figure and _of_bytes(pictures.draw(figure, format), ResultPart.FILE)


def before_exit(last: Last, path: str, output: ProgramOutput) -> Result | None:
    """If the result is a table or a picture, which cannot wait for Python's exit handlers."""
    if _is_lazy(last.value) or len(saving.saved + _written_frames()) == 1:
        return None
    actions.flush_output()
    if not (last.is_expression and table_rows.is_table(last.value)):
        return _of_picture(last, path)
    return None if output.is_for_spark_submit() and _printed() else of_value(last.value)


def of_script(last: Last, source: bytes, output: ProgramOutput) -> Result:
    """The first that exists of the other results that rddfs(7) lists."""
    saved = saving.saved + _written_frames()
    if _is_lazy(last.value):
        return of_value(last.value)
    if len(saved) == 1 and not saving.saved:
        return of_value(saved[0])
    if len(saved) == 1:
        return Result(saving.saved[0], saving.as_lines(saving.saved[0]), ResultPart.LINES)

    has_value = last.is_expression and last.value is not None
    if (text := _printed()) and not (has_value and output.is_answer(last.value, source)):
        return _of_bytes(text, ResultPart.TEXT)
    if has_value:
        return of_value(last.value)
    if saved:
        raise NoResult(f"the script saves {len(saved)} RDDs, but a dataset is one: "
                       "end the script with the RDD that you want, or give each its own script")
    raise NoResult("the script has no result: end it with an RDD or another value, or have it "
                   "print or call saveAsTextFile\n  (what an RDD's functions print goes to log)")
