"""What travels between the gateway and executors.

Spark's records are (key, item) pairs. The key is the partition that a shuffle sends the item to,
and the item is a chunk or a pickled report. Both are of built-in types, which any process can load.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from rddfs import _engine
from rddfs.base.protocol import Step

SAMPLE_BYTES = 2 << 10

Part = tuple[int, int]  # a step's number or an RDD's handle, and a partition
Record = tuple[int, Any]


class Chunk(NamedTuple):
    """Some bytes of one of the blobs that make up a part."""

    part: Part
    blob: int  # its number in the part
    origin: bytes  # the digest of the output that it was cut from
    size: int  # of the whole blob
    offset: int
    data: bytes


class Split(NamedTuple):
    description: list[Any]  # for reader_new()
    path: str
    sample: bytes  # the digest of the file's start, to tell another file of the same name
    sample_size: int


class InputPart(NamedTuple):
    """A part that Spark brings to a task."""

    part: Part
    outcome: bytes = b""  # of a shuffle: what outcome_of() its blobs' origins must be


@dataclasses.dataclass
class Node:
    """As in MESSAGE_TASK, with whatever a leaf reads."""

    kind: int
    option: int
    flags: int
    partition: int
    partitions: int
    body: bytes
    inputs: list[int]
    step: int = 0
    level: int = 0
    split: Split | None = None
    blob: bytes | None = None
    input_parts: tuple[InputPart, ...] = ()

    @property
    def part(self) -> Part:
        return self.step, self.partition

    def stored(self, input_parts: Iterable[InputPart] = ()) -> "Node":
        """A leaf that stands for this node's output."""
        return Node(Step.STORED, 0, 0, self.partition, self.partitions, bytes(len(self.body)), [],
                    self.step, input_parts=tuple(input_parts))


Nodes = Mapping[int, Node]


class Work(NamedTuple):
    """One Spark task."""

    nodes: Nodes  # each after its inputs
    shuffle: int = 0  # the handle of the shuffle that its output goes into, if any

    @property
    def root(self) -> Node:
        return self.nodes[max(self.nodes)]


class Failure(NamedTuple):
    errno: int
    text: str
    failed_part: Part | None = None


@dataclasses.dataclass
class Report:
    """All that a Spark task has to say besides its output."""

    part: Part
    id: bytes = dataclasses.field(default_factory=lambda: os.urandom(16))
    records: int = 0
    digest: bytes = b""
    counters: list[list[int]] = dataclasses.field(default_factory=list)  # of each MESSAGE_DONE
    watchlist: bytes = b""
    # The digest and the diagnostics of each split that was read.
    splits: dict[Part, tuple[bytes, bytes]] = dataclasses.field(default_factory=dict)
    updates: dict[Part, bytes] = dataclasses.field(default_factory=dict)
    printed: bytes = b""
    failure: Failure | None = None


def outcome_of(origins: Iterable[bytes]) -> bytes:
    return _engine.digest(b"".join(origins))


def dependencies_of(nodes: Nodes, root: int, is_leaf: Callable[[Node], bool]) -> list[int]:
    """The numbers of a node and of those that it draws on, in order. Stops at leaves."""
    found = {root}
    pending = [root]
    while pending:
        for number in nodes[pending.pop()].inputs:
            if number not in found:
                found.add(number)
                if not is_leaf(nodes[number]):
                    pending.append(number)
    return sorted(found)
