"""What every RDD has: its step, its name and where it is kept."""

from __future__ import annotations

import itertools
import operator
import pickle
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar, cast

from pyspark.partitioner import Partitioner
from pyspark.storagelevel import StorageLevel
from rddfs.base.protocol import Flag, Storage
from rddfs.graph import steps
from rddfs.graph.plan import Step

if TYPE_CHECKING:
    from pyspark.context import SparkContext
    from pyspark.rdd import RDD

T = TypeVar("T", covariant=True)
U = TypeVar("U")
K = TypeVar("K")
V = TypeVar("V")

_numbers = itertools.count()


def positive(count: int, name: str = "numPartitions") -> int:
    count = operator.index(count)
    if count < 1:
        raise ValueError(f"{name} must be at least 1, not {count}")
    return count


class Base(Generic[T]):
    def __init__(self, context: SparkContext, name: str, step: Step,
                 partitioner: Partitioner | None = None) -> None:
        """`name` is the operator as the user wrote it, and `step` gives its records."""
        step.operator = name
        self.step = step
        self.ctx = context
        self.partitioner = partitioner
        self._id = next(_numbers)
        self._name: str | None = None
        self._level = StorageLevel.NONE
        self._checkpoint: str | None = None

    def _derive(self, name: str, step: Step, partitioner: Partitioner | None = None) -> RDD[Any]:
        return cast("RDD[Any]", type(self)(self.ctx, name, step, partitioner))

    def _shuffle_count(self, asked: int | None, default: steps.Count | None = None) -> steps.Count:
        if asked is not None:
            count = positive(asked)
            return lambda: count
        if self.ctx.shuffle_partitions:
            return self._shuffle_count(self.ctx.shuffle_partitions)
        return default or steps.total([self.step])

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Self:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self.step.partitions

    def getResourceProfile(self) -> None:
        return None

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def cache(self) -> Self:
        return self.persist(StorageLevel.MEMORY_ONLY)

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        if not isinstance(storageLevel, StorageLevel):
            raise TypeError(f"persist takes a StorageLevel, not {storageLevel!r}")
        self._level = storageLevel
        if self.step.id is None:
            self.step.flags &= ~Flag.UNSTORED
            self.step.flags |= Flag.UNSTORED if storageLevel == StorageLevel.NONE else 0
        self._store()
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        return self.persist(StorageLevel.NONE)

    def _store(self) -> None:
        storage = Storage.MEMORY_AND_DISK if self._checkpoint else Storage.NONE
        memory = Storage.MEMORY if self._level.useMemory else Storage.NONE
        disk = Storage.DISK if self._level.useDisk else Storage.NONE
        self.step.persist(Storage(storage | memory | disk))

    def checkpoint(self) -> None:
        """Keeps the partitions in the cache. The lineage stays, to rebuild any that are evicted."""
        if self.ctx.getCheckpointDir() is None:
            raise RuntimeError("call sc.setCheckpointDir() before checkpoint()")
        self._checkpoint = "reliable"
        self._store()

    def localCheckpoint(self) -> None:
        self._checkpoint = "local"
        self._store()

    def isCheckpointed(self) -> bool:
        return self._checkpoint is not None and self.step.id is not None

    def isLocallyCheckpointed(self) -> bool:
        return self._checkpoint == "local"

    def getCheckpointFile(self) -> str | None:
        """None: a checkpoint is in the cache, and has no file of its own."""
        return None

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Nothing to do: the cache evicts shuffle outputs when it needs the room."""

    def toDebugString(self) -> bytes:
        """This operator and then those that it derives from, a line each."""
        written = [step for step in self.step.ancestry(lambda step: False) if step.operator]
        lines = []
        for step in reversed(written):
            kept = f" [{step.storage.name}]" if step.storage else ""
            lines.append(f"({step.partitions}) {step.operator} at {step.place}{kept}")
        return "\n |  ".join(lines).encode(errors="replace")

    def __repr__(self) -> str:
        label = f"{self._name} " if self._name else ""
        return f"{label}RDD[{self._id}] at {self.step.operator or 'rdd'} at {self.step.place}"

    def __reduce__(self) -> NoReturn:
        raise pickle.PicklingError(
            "only the driver can use an RDD, not a task or a record; "
            "join the two RDDs, or collect() one and broadcast it")
