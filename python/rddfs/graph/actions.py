"""Runs a step on the engine and brings its records to the driver."""

import errno
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rddfs import _engine
from rddfs.base import channel
from rddfs.base.protocol import ActionParts, Message
from rddfs.graph import plan, steps
from rddfs.graph.plan import Step
from rddfs.worker import tasks

TAKE_GROWTH = 4
MOST_RECORDS = sys.maxsize

_UPDATE_FIELDS = 3

# Each accumulator's way to count an update, given the step and partition that it came from.
accumulators: list[Callable[[tuple[int, int], list[tasks.Update]], None]] = []


class _Labels(threading.local):
    """What the actions that a thread starts can be cancelled by."""

    def __init__(self) -> None:
        self.group: str | None = None
        self.tags: set[str] = set()


labels = _Labels()
running: set["Action"] = set()
started = 0


def flush_output() -> None:
    """The engine may end this process at its next request."""
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        try:
            if stream is not None:
                stream.flush()
        except (ValueError, AttributeError):
            pass  # The script has closed it, or replaced it with something that holds nothing.


class Action:
    """Some parts of a step, being computed for as long as the `with` block lasts."""

    def __init__(self, step: Step, parts: ActionParts,
                 numbers: Sequence[int] | None = None) -> None:
        """Numbers past the last part are left out."""
        global started
        self.group, self.tags = labels.group, set(labels.tags)
        self.cancelled = False
        step_id = step.define()
        flush_output()
        started += 1
        chosen = () if numbers is None else (len(numbers), *numbers)
        self._id, self.count = channel.request(Message.ACTION, step_id, parts, *chosen)
        self._left = self.count

    def __enter__(self) -> "Action":
        running.add(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        running.discard(self)
        # After Ctrl-C, the answer to the last request may still be on its way.
        if kind is None or issubclass(kind, Exception):
            channel.request(Message.FORGET, self._id)

    def __iter__(self) -> Iterator[list[Any]]:
        """The records of each part; or, where no numbers were given, of several small ones."""
        while self._left:
            records: list[Any] = []
            for some in self._read_partition():
                records += some
            yield records

    def records(self) -> Iterator[Any]:
        """Those of all partitions, without holding a whole one."""
        while self._left:
            for some in self._read_partition():
                yield from some

    def _read_partition(self) -> Iterator[list[Any]]:
        pieces: list[bytes] = []
        size = undecoded = 0
        while True:
            ended, piece = self._next_piece()
            pieces.append(piece)
            size += len(piece)
            # Waiting for twice as much keeps a huge record from being scanned for every piece.
            if ended or size >= 2 * undecoded:
                data = b"".join(pieces)
                decoded, used = _engine.decode(data)
                yield decoded
                pieces = [data[used:]]
                size = undecoded = len(data) - used
            if ended:
                if undecoded:
                    raise channel.EngineError(errno.EIO, "a partition ends inside a record")
                return

    def _next_piece(self) -> tuple[bool, bytes]:
        fields: list[Any] = channel.request(Message.NEXT, self._id)
        if self.cancelled:
            raise channel.EngineError(errno.ECANCELED, "the script cancelled this job")
        ended, piece, *updates = fields
        self._left -= ended
        for position in range(0, len(updates), _UPDATE_FIELDS):
            step_id, partition, data = updates[position:position + _UPDATE_FIELDS]
            if step_id in plan.accumulating:
                _count_updates((plan.accumulating[step_id], partition), tasks.read_updates(data))
        return bool(ended), piece


def _count_updates(origin: tuple[int, int], updates: list[tasks.Update]) -> None:
    for number in {update.accumulator for update in updates}:
        accumulators[number](origin, [one for one in updates if one.accumulator == number])


def collect(step: Step, partitions: Sequence[int] | None = None) -> list[Any]:
    parts = ActionParts.BLOCKS if partitions is None else ActionParts.PARTITIONS
    with Action(step, parts, partitions) as action:
        records: list[Any] = []
        for partition in action:
            records += partition
        return records


def partials(step: Step) -> list[Any]:
    """The records of a step that merges each partition, for a caller that merges those in turn."""
    with Action(step, ActionParts.MERGED) as action:
        return [record for part in action for record in part]


def take(step: Step, wanted: int) -> list[Any]:
    """The first records, from ever more blocks at once."""
    records: list[Any] = []
    done, width, growth = 0, 1, TAKE_GROWTH
    while len(records) < wanted:
        batch = range(done, done + width)
        limited = steps.limit(step, min(wanted - len(records), MOST_RECORDS))
        try:
            with Action(limited, ActionParts.MERGED, batch) as action:
                for block in action:
                    records += block
                    done += 1
                    if len(records) >= wanted:
                        break
            if action.count < width:
                break
            width *= growth
        except channel.EngineError as error:
            if width == 1 or error.errno == errno.ECANCELED:
                raise
            # The bad record may lie past those wanted: go on exactly, a block at a time.
            width = growth = 1
    return records[:wanted]
