"""The steps of a dataset that ctl/NAME.rdd.sh defines.

    input -> rendered as blocks of bytes -> the script's output, in blocks -> its lines

The dataset's file is the third of these, and its records are the fourth.
"""

import codecs
import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from pyspark import SparkContext
from rddfs.base import channel, protocol
from rddfs.base.protocol import Message
from rddfs.driver.script_result import Result
from rddfs.graph import steps
from rddfs.graph.plan import Literal, Place, Step
from rddfs.shell import output_lines
from rddfs.worker import errors

SUFFIX = ".rdd.sh"

_HEADER = re.compile(r"#[ \t]*(from|each):(.*)")
_EXPIRY = re.compile(r"#[ \t]*expire:[ \t]*(\d+\.?\d*|\.\d+|never)[ \t]*")
_ASKS_FOR_PATH = re.compile(r"\$\{?0|BASH_SOURCE|__file__")
_DATASET_PREFIX = "rdd:"


class BadHeader(Exception):
    pass


class _Header(NamedTuple):
    is_whole: bool
    input: str
    place: Place


def _find_header(path: str, lines: list[str]) -> _Header | None:
    """Refuses what looks like a header and would not be taken for one."""
    header = None
    has_commands = False
    for number, line in enumerate(lines, 1):
        has_commands |= line.strip()[:1] not in ("", "#")
        match = _HEADER.fullmatch(line if has_commands else line.strip())
        if not match or (header and has_commands):
            continue

        place = Place(path, number)
        problem = ("must come before the first command" if has_commands else
                   "is the second; name several files as a,b or by a glob" if header else
                   "names no input" if not match[2].strip() else "")
        if problem:
            raise BadHeader(f"this header {problem}\n  at {place}: {line}")
        header = _Header(match[1] == "from", match[2].strip(), place)
    return header


def _set_expiry(lines: list[str]) -> None:
    for line in lines:
        if match := _EXPIRY.fullmatch(line.strip()):
            SparkContext.getOrCreate().expire(None if match[1] == "never" else float(match[1]))


class _Upstream(Step):
    """One that the engine has made already."""

    def __init__(self, step_id: int, partitions: int) -> None:
        super().__init__(protocol.Step.UNION, count=lambda: partitions)
        self.id = step_id


def _dataset_blocks(name: str) -> Step:
    """Its records are never read, but put the dataset in the lineage."""
    reply = channel.request(Message.DATASET, name, True)
    records, *renders = map(_Upstream, reply[::2], reply[1::2])
    if not renders:
        return steps.whole(records, lambda unread: ())
    if renders[0].partitions != records.partitions:  # a compressed file of no records
        return renders[0]

    headed = reply[-1] if len(renders) > 1 else None

    def choose(index: int, unread: object, *blocks: Iterator[bytes]) -> Iterator[bytes]:
        return blocks[1] if index == headed else blocks[0]

    flags = 0 if headed is None else protocol.Flag.SEES_INDEX
    return steps.side_by_side([records, *renders], choose, flags)


def _input_blocks(header: _Header) -> Step:
    if header.input.startswith(_DATASET_PREFIX):
        return _dataset_blocks(header.input.removeprefix(_DATASET_PREFIX).strip())
    lines = SparkContext.getOrCreate().textFile(header.input).step
    lines.place = header.place
    return Step(protocol.Step.RENDER, [lines])  # as plain text


def _standard_input(header: _Header | None) -> Step:
    if header is None:
        return Literal([[]])
    blocks = _input_blocks(header)
    if not header.is_whole:
        return blocks
    return steps.coalesce(blocks, 1) if blocks.partitions else Literal([[]])


def _interpreter(first_line: str) -> list[str]:
    return (first_line.startswith("#!") and shlex.split(first_line[2:])) or ["bash"]


def _run(blocks: Iterator[bytes], interpreter: list[str], source: bytes, path: str | None,
         arguments: list[str]) -> Iterator[bytes]:
    from rddfs.shell import shell_process  # It brings subprocess, which no driver needs.

    return shell_process.Command(interpreter, source, path, arguments).run(blocks)


def define(path: str, source: bytes, arguments: list[str]) -> Result:
    source = source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    text = os.fsdecode(source)
    lines = text.split("\n")
    errors.remember_source(path, text)
    _set_expiry(lines)

    # A script that does not ask where it is keeps its results when it is renamed.
    own_path = path if _ASKS_FOR_PATH.search(text) else None
    interpreter = _interpreter(lines[0])
    output = steps.whole(_standard_input(_find_header(path, lines)),
                         lambda blocks: _run(blocks, interpreter, source, own_path, arguments))
    records = steps.whole(output, output_lines.text_or_bytes)
    records.operator = "sh"
    output.place = records.place = Place(path, 0)
    return Result(records, output)
