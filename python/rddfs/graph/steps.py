"""Builders for the engine's primitives, from which the API's operators are made."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from rddfs.base.protocol import Flag, Shuffle, Storage
from rddfs.base.protocol import Step as Kind
from rddfs.compiler import Role
from rddfs.graph.plan import CHAINED, Literal, Step
from rddfs.graph.step_function import Function, is_per_record

Count = Callable[[], int]
Unary = Callable[[Any], Any]
Binary = Callable[[Any, Any], Any]

_LARGEST_BOUND = 2**62 - 1  # so that a range's length fits in 64 bits too


def _per_record(kind: Kind, parent: Step, function: Unary) -> Step:
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
    return Step(kind, [parent], [Function(function, Role[kind.name])])


def map(parent: Step, function: Unary) -> Step:
    return _per_record(Kind.MAP, parent, function)


def filter(parent: Step, function: Unary) -> Step:
    return _per_record(Kind.FILTER, parent, function)


def flat_map(parent: Step, function: Unary) -> Step:
    return _per_record(Kind.FLAT_MAP, parent, function)


def map_values(parent: Step, function: Unary) -> Step:
    return _per_record(Kind.MAP_VALUES, parent, function)


def flat_map_values(parent: Step, function: Unary) -> Step:
    return _per_record(Kind.FLAT_MAP_VALUES, parent, function)


def whole(parent: Step, function: Callable[[Iterator[Any]], Iterable[Any]]) -> Step:
    """function(records) for each partition."""
    return side_by_side([parent], lambda index, records: function(records))


def whole_or_each(parent: Step, function: Callable[[Any], Iterable[Any]]) -> Step:
    """The same, but as a flat map if that gives the same records and can run natively."""
    if is_per_record(function):
        return flat_map(parent, lambda record: function((record,)))
    return whole(parent, function)


def indexed(parent: Step, function: Callable[[int, Iterator[Any]], Iterable[Any]]) -> Step:
    return side_by_side([parent], function, Flag.SEES_INDEX)


def side_by_side(parents: Sequence[Step], function: Callable[..., Iterable[Any]],
                 flags: int = 0) -> Step:
    """function(index, records, records ...) for the same partition of each parent."""
    role = Role.PARTITION if len(parents) == 1 else None
    return Step(Kind.PARTITIONS, parents, [Function(function, role)], flags=flags,
                count=lambda: _common_count(parents))


def _common_count(parents: Sequence[Step]) -> int:
    """They were equal when the step was made, but at a prompt the inputs may have grown since."""
    if len({parent.partitions for parent in parents}) > 1:
        raise ValueError("these RDDs no longer have the same number of partitions; "
                         "call zip() or union() on them again")
    return parents[0].partitions


def chained(parents: Sequence[Step], function: Callable[[Iterator[Any]], Iterable[Any]]) -> Step:
    """function(records) for the same partition of each parent, one after the other."""
    whole = Function(lambda index, records: function(records), Role.PARTITION)
    return Step(Kind.PARTITIONS, parents, [whole], option=CHAINED)


def product(left: Step, right: Step, function: Callable[..., Iterable[Any]]) -> Step:
    return Step(Kind.PRODUCT, [left, right], [Function(function, None)],
                count=lambda: left.partitions * right.partitions)


def total(parents: Sequence[Step]) -> Count:
    return lambda: sum(parent.partitions for parent in parents)


def union(parents: Sequence[Step]) -> Step:
    return Step(Kind.UNION, parents, count=total(parents))


def coalesce(parent: Step, most: int) -> Step:
    return Step(Kind.COALESCE, [parent], count=lambda: min(most, parent.partitions))


def fold(parent: Step, merge: Binary, zero: Callable[[], Any] | None = None) -> Step:
    functions = [Function(merge, Role.BINARY)]
    if zero:
        functions.append(Function(zero, Role.NULLARY))
    return Step(Kind.FOLD, [parent], functions)


def moments(parent: Step, add: Binary, zero: Callable[[], Any]) -> Step:
    """A fold by one of the functions of pyspark.statcounter, which the engine knows."""
    functions = [Function(add, Role.BINARY), Function(zero, Role.NULLARY)]
    return Step(Kind.FOLD, [parent], functions, option=1)


def count(parent: Step) -> Step:
    return Step(Kind.COUNT, [parent])


def add_up(parent: Step) -> Step:
    return Step(Kind.SUM, [parent])


def ranges(pieces: Sequence[range]) -> Step:
    """A partition for each range."""
    bounds = [bound for piece in pieces for bound in (piece.start, piece.stop, piece.step)]
    if max(abs(bound) for bound in bounds) > _LARGEST_BOUND:
        return flat_map(Literal([[piece] for piece in pieces]), lambda piece: piece)
    return Step(Kind.RANGE, [Literal([[piece.start, piece.step, len(piece)] for piece in pieces])])


def limit(parent: Step, most: int) -> Step:
    return Step(Kind.LIMIT, [parent], option=most)


def columns(parent: Step, keeps: Callable[[str], bool] | None = None) -> Step:
    """Chunks of columns, which are stored. A column that `keeps` refuses holds only nulls."""
    step = Step(Kind.COLUMNS, [parent], [Function(keeps, None)] if keeps else [])
    step.storage = Storage.MEMORY_AND_DISK
    return step


def contenders(parent: Step, rank: Unary, wanted: int, descending: bool) -> Step:
    """Pairs of a rank and a record, among which are the first `wanted` by rank."""
    ranked = map(parent, lambda record: (rank(record), record))
    return Step(Kind.CONTENDERS, [ranked], option=2 * min(wanted, _LARGEST_BOUND) + descending)


def volatile(step: Step) -> Step:
    step.flags |= Flag.VOLATILE
    return step


def shuffle(kind: Shuffle, parents: Sequence[Step], partitions: Count | None,
            scatter: Sequence[Function] = (), gather: Sequence[Function] = ()) -> Step:
    """Without `partitions`, records stay in the partition where they are."""
    flags = 0 if partitions else Flag.LOCAL
    sides = [Step(Kind.SCATTER, [side], scatter, option=kind, flags=flags) for side in parents]
    return Step(Kind.GATHER, sides, gather, option=kind, flags=flags, count=partitions)


def reduce_by_key(parent: Step, merge: Binary, partitions: Count | None) -> Step:
    functions = [Function(merge, Role.BINARY)]
    return shuffle(Shuffle.REDUCE, [parent], partitions, functions, functions)


def sort(parent: Step, key: Unary, ascending: bool, partitions: Count | None) -> Step:
    functions = [Function(key, Role.UNARY)]
    kind = Shuffle.SORT if ascending else Shuffle.SORT_DESCENDING
    return shuffle(kind, [parent], partitions, functions, functions)


def place(parent: Step, function: Callable[[Any], int], partitions: Count) -> Step:
    """Sends each pair to the partition function(key) % partitions."""
    scatter = Step(Kind.SCATTER, [parent], [Function(function, Role.UNARY)], option=Shuffle.PLACE)
    return Step(Kind.GATHER, [scatter], option=Shuffle.PLACE, count=partitions)


def spread(parent: Step, partitions: int) -> Step:
    """Deals records out evenly."""
    scatter = Step(Kind.SCATTER, [parent], [Function(lambda index: index, Role.UNARY)],
                   option=Shuffle.SPREAD, flags=Flag.SEES_INDEX)
    return Step(Kind.GATHER, [scatter], option=Shuffle.SPREAD, count=lambda: partitions)
