"""A script's graph of primitive steps, told to the engine only when something needs it.

Until then nothing is pickled and no input is listed. All walks are loops, since a lineage may be
deeper than Python's stack.
"""

import collections
import functools
import linecache
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple, Protocol

from rddfs import LIBRARY, _engine
from rddfs.base import channel, protocol, wire
from rddfs.base.protocol import Flag, Message, Storage
from rddfs.capture import closures, environment, modules
from rddfs.graph import upstream_classes
from rddfs.graph.step_function import Function
from rddfs.worker import errors

NO_BODY = bytes(16)
CHAINED = 1  # PARTITIONS_CHAINED

# For the ids of this script's steps that hold accumulators, the number that each is counted under.
# Another script's are not ours to count.
accumulating: dict[int | None, int] = {}
attached: set[bytes] = set()

_PIPELINED = (protocol.Step.MAP, protocol.Step.FILTER, protocol.Step.FLAT_MAP,
              protocol.Step.MAP_VALUES, protocol.Step.FLAT_MAP_VALUES, protocol.Step.PARTITIONS)

_lock = threading.RLock()
_random_twins: collections.Counter[bytes] = collections.Counter()


class Resender(Protocol):
    """Serves a driver that has one evaluation after another, and sends its steps to each."""

    def note(self, step: "Step") -> None:
        """This evaluation is about to learn of the step."""

    def review(self, step: "Step", functions: Sequence[Function]) -> None:
        """Releases the functions if they should be captured again."""

    def serial(self, step: "Step") -> int:
        """The same in every evaluation, and that of no other step in any process."""


resender: Resender | None = None


class Place(NamedTuple):
    """The line of the user's code that asked for a step."""

    path: str
    line: int

    @classmethod
    def here(cls) -> "Place":
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename.startswith(LIBRARY):
            frame = frame.f_back
        if not frame or frame.f_code.co_filename == errors.ENGINE_SCRIPT:
            return cls("", 0)
        return cls(frame.f_code.co_filename, frame.f_lineno)

    def __str__(self) -> str:
        return os.path.basename(self.path) + (f":{self.line}" if self.line else "")

    def code(self) -> str:
        return linecache.getline(self.path, self.line).strip()


class Step:
    """One of the primitives of protocol.h.

    `count` gives the number of partitions once the parents' are known; without it, that is the
    first parent's. `functions` may be a callable for the same reason.
    """

    def __init__(self, kind: protocol.Step, parents: Sequence["Step"] = (),
                 functions: Sequence[Function] | Callable[[], Sequence[Function]] = (), *,
                 option: int = 0, flags: int = 0, count: Callable[[], int] | None = None) -> None:
        self.kind = kind
        self.parents = parents
        self.option = option
        self.flags = flags
        self.operator = ""  # set on the step that gives the records of an operator of the user's
        self.place = Place.here()
        self.storage = Storage.NONE
        self.id: int | None = None
        self._functions = functions
        self._sent: Function | None = None  # its function, if a later step can be pipelined with it
        self._stage_changes = False  # that or an earlier one of its stage is Flag.CHANGES
        self._count = count
        self._partitions: int | None = None

    @property
    def partitions(self) -> int:
        if self._partitions is None:
            self._count_all()
        assert self._partitions is not None
        return self._partitions

    def ancestry(self, skip: Callable[["Step"], bool]) -> Iterator["Step"]:
        """Each step up to this one, once and after its parents. Goes no further where `skip`."""
        seen = set()
        pending = [(self, False)]
        while pending:
            step, ready = pending.pop()
            if ready:
                yield step
            elif step not in seen and not skip(step):
                seen.add(step)
                pending.append((step, True))
                pending.extend((parent, False) for parent in reversed(step.parents))

    def define(self) -> int:
        """Captures whatever has not been captured yet, and gives the engine's id for this step."""
        with _lock:
            self._count_all()
            closures.publish_import_path()
            occasion = object()
            for step in self.ancestry(lambda step: step.id is not None):
                step._send(occasion)
        assert self.id is not None
        return self.id

    def persist(self, storage: Storage) -> None:
        with _lock:
            self.storage = storage
            if self.id is not None:
                channel.request(Message.PERSIST, self.id, storage)

    def forget(self) -> None:
        """Its evaluation has ended."""
        self.id = self._partitions = None

    def ask(self, message: Message, *fields: int | bytes | str) -> list[Any]:
        """A request on behalf of this step, which may come long after the line that made it."""
        try:
            return channel.request(message, *fields)
        except channel.EngineError as error:
            if not self.place.path:
                raise
            text = f"{error}\n  at {self.place}: {self.place.code()}"
            raise channel.EngineError(error.errno, text) from None

    def _count_all(self) -> None:
        with _lock:
            for step in self.ancestry(lambda step: step._partitions is not None):
                if resender:
                    resender.note(step)
                step._partitions = step._count_partitions()

    def _count_partitions(self) -> int:
        return self._count() if self._count else self.parents[0].partitions

    def _records(self) -> Sequence[bytes]:
        return ()

    def _fingerprint(self, captured: Sequence[closures.Closure]) -> bytes:
        digest = _engine.digest(wire.pack(closure.digest for closure in captured))
        if any(closure.is_random for closure in captured):
            # Two steps that draw random numbers are not the same step, however alike they look.
            _random_twins[digest] += 1
            twin = resender.serial(self) if resender else _random_twins[digest]
            digest = _engine.digest(wire.pack([digest, twin]))
        return digest

    def _pipelined_parent(self) -> "Step | None":
        """The step before it in its stage, if that has a function."""
        is_chain = self.kind == protocol.Step.PARTITIONS and self.option == CHAINED
        parent = self.parents[-1] if len(self.parents) == 1 or is_chain else None
        while parent and parent.kind == protocol.Step.UNION and len(parent.parents) == 1:
            parent = parent.parents[0] if parent.storage == Storage.NONE else None  # a mere name
        return parent if parent and parent._sent and parent.storage == Storage.NONE else None

    def _earlier_functions(self) -> list[Function]:
        functions, step = [], self._pipelined_parent()
        while step and step._sent:
            functions.append(step._sent)
            step = step._pipelined_parent()
        return functions[::-1]

    def _capture(self, functions: Sequence[Function], occasion: object) -> list[closures.Closure]:
        parent = self._pipelined_parent()
        self._stage_changes = parent is not None and parent._stage_changes
        try:
            if resender:
                resender.review(self, functions)
            captured = [function.capture(self._earlier_functions, self._stage_changes, occasion)
                        for function in functions]
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise pickle.PicklingError(
                f"cannot send the function at {self.place} to workers: {error}") from None
        for function in functions:
            self.flags |= function.flags
        self._stage_changes |= bool(self.flags & Flag.CHANGES)
        return captured

    def _send(self, occasion: object) -> None:
        functions = self._functions() if callable(self._functions) else self._functions
        captured = self._capture(functions, occasion)
        parts = [part for one, closure in zip(functions, captured)
                 for part in (closure.pickle, one.lowered.form if one.lowered else b"",
                              b"".join(sharer.body for sharer in one.sharers))]
        body = attach(wire.pack(parts)) if parts else NO_BODY
        execution = max((function.execution for function in functions), default="")
        parents = [parent.id for parent in self.parents if parent.id is not None]
        (self.id,) = self.ask(
            Message.STEP, self.kind, self.option, self.flags, self.storage, self.partitions,
            self._fingerprint(captured), body, self.operator, str(self.place), self.place.code(),
            execution, len(parents), *parents, *self._records())
        if functions and self.kind in _PIPELINED:
            self._sent = functions[0]
            self._sent.body = body
        if not resender:
            self._functions = ()
        if self.flags & Flag.ACCUMULATES:
            assert self.id is not None
            accumulating[self.id] = resender.serial(self) if resender else self.id


class Literal(Step):
    """Records from the driver, as they are now."""

    def __init__(self, partitions: Iterable[Sequence[object]]) -> None:
        # Equal partitions stay apart, in case what follows is not deterministic.
        super().__init__(protocol.Step.LITERAL, flags=Flag.SEES_INDEX)
        self._encoded = [_engine.encode(records) for records in partitions]
        self._count = functools.partial(int, len(self._encoded))

    def _records(self) -> Sequence[bytes]:
        return self._encoded

    def _fingerprint(self, captured: Sequence[closures.Closure]) -> bytes:
        mentioned = modules.mentioned_in(self._encoded)
        if mentioned or environment.changed_import_path():
            return closures.capture(mentioned).digest
        return super()._fingerprint(captured)

    def _send(self, occasion: object) -> None:
        super()._send(occasion)
        if not resender:
            self._encoded = []


class Dataset(Step):
    """The result of another script, which owns the step."""

    def __init__(self, name: str, arguments: Sequence[str] = ()) -> None:
        super().__init__(protocol.Step.UNION)
        self._name = name
        self._arguments = arguments

    def _count_partitions(self) -> int:
        self.id, count = self.ask(Message.DATASET, self._name, False, *self._arguments)
        upstream_classes.receive(self._name, self._arguments)
        return int(count)


def attach(data: bytes) -> bytes:
    """Leaves bytes with the engine for workers to fetch, and gives their digest."""
    digest = _engine.digest(data)
    with _lock:
        if digest not in attached:
            channel.send(Message.ATTACH, digest, data)
            attached.add(digest)
    return digest
