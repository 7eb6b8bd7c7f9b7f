"""A sort of a whole dataset, and a shorter one for an action that takes only its first records."""

from typing import Any

from rddfs.base import channel
from rddfs.base.protocol import Shuffle, Storage
from rddfs.base.protocol import Step as Kind
from rddfs.compiler import Role
from rddfs.graph import range_sort, steps
from rddfs.graph.plan import Step
from rddfs.graph.step_function import Function

_MOST_WANTED = 10_000


class _Sort(Step):
    def __init__(self, parent: Step, key: steps.Unary, ascending: bool,
                 partitions: steps.Count) -> None:
        self.unsorted, self.key, self.ascending = parent, Function(key, Role.UNARY), ascending
        kind = Shuffle.SORT if ascending else Shuffle.SORT_DESCENDING
        scatter = Step(Kind.SCATTER, [parent], [self.key], option=kind)
        super().__init__(Kind.GATHER, [scatter], [self.key], option=kind, count=partitions)


def sort(parent: Step, key: steps.Unary, ascending: bool, partitions: steps.Count) -> Step:
    return (range_sort.sort if channel.setup.master else _Sort)(parent, key, ascending, partitions)


def shortened(step: Step, wanted: int) -> Step:
    """A step that starts with the same `wanted` records, or fails as this one would."""
    if not (isinstance(step, _Sort) and not step.key.closure and step.storage == Storage.NONE
            and 0 < wanted <= _MOST_WANTED):
        return step
    step.define()  # Its key is captured now, as that of the shorter one will be.
    if not step.key.is_repeatable:
        return step
    key = step.key.function

    def rank(record: Any) -> Any:
        """None keeps every record. Two tuples that lose might still fail to be compared."""
        value = key(record)
        return None if isinstance(value, tuple) else value

    pairs = steps.contenders(step.unsorted, rank, wanted, not step.ascending)
    short = steps.sort(steps.map(pairs, lambda pair: pair[1]), key, step.ascending, lambda: 1)
    short.operator = step.operator
    for each in short.ancestry(lambda each: each.id is not None):
        each.place = step.place
    return short
