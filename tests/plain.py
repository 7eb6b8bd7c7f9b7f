"""The oracle for whole programs: a `sc` whose stages are plain Python loops.

As under PySpark, a task has its own copy of its stage's functions, and a record is copied where it
enters or leaves a stage.
"""

import copy
import functools
import itertools
import pickle

import cloudpickle

_shared = []  # what broadcasts and accumulators hold, of which there is only one


class Shared:
    def __init__(self, value):
        self._place = len(_shared)
        _shared.append(value)

    @property
    def value(self):
        return _shared[self._place]

    def add(self, term):
        _shared[self._place] += term


class Group:
    def __init__(self, values):
        self.data = values

    def __iter__(self):
        return iter(self.data)

    def __len__(self):
        return len(self.data)


def _copies(records):
    return [copy.deepcopy(each) for each in records]


def _by_key(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


class RDD:
    """Each partition is its records and the functions that its stage applies to them."""

    def __init__(self, *partitions):
        self._partitions = partitions

    def mapPartitions(self, f):
        return RDD(*((records, (*steps, f)) for records, steps in self._partitions))

    def _run(self):
        tasks = [(records, cloudpickle.dumps(steps)) for records, steps in self._partitions]
        return [_copies(functools.reduce(lambda source, step: iter(step(source)),
                                         pickle.loads(steps), iter(_copies(records))))
                for records, steps in tasks]

    def collect(self):
        return list(itertools.chain.from_iterable(self._run()))

    def map(self, f):
        return self.mapPartitions(lambda records: map(f, records))

    def filter(self, f):
        return self.mapPartitions(lambda records: filter(f, records))

    def flatMap(self, f):
        return self.mapPartitions(lambda records: (each for r in records for each in f(r)))

    def mapValues(self, f):
        return self.map(lambda pair: (pair[0], f(pair[1])))

    def keyBy(self, f):
        return self.map(lambda record: (f(record), record))

    def keys(self):
        return self.map(lambda pair: pair[0])

    def values(self):
        return self.map(lambda pair: pair[1])

    def glom(self):
        return self.mapPartitions(lambda records: [list(records)])

    def zipWithIndex(self):
        """Of one partition."""
        return self.mapPartitions(lambda records: zip(records, itertools.count()))

    def union(self, other):
        return RDD(*self.cache()._partitions, *other.cache()._partitions)

    def cache(self):
        return RDD(*((records, ()) for records in self._run()))

    def sortBy(self, key):
        ranked = sorted(self.keyBy(key).collect(), key=lambda pair: pair[0])
        return RDD(([record for _, record in ranked], ()))

    def groupByKey(self):
        return RDD(([(key, Group(values)) for key, values in _by_key(self.collect()).items()], ()))

    def join(self, other):
        sides = [(values, _by_key(other.collect()).get(key, []), key)
                 for key, values in _by_key(self.collect()).items()]
        return RDD((sides, ())).flatMap(lambda row: [(row[2], both)
                                                     for both in itertools.product(*row[:2])])

    def foreach(self, f):
        self.map(f).collect()

    def count(self):
        return len(self.collect())

    def reduce(self, f):
        def fold(records):
            for first in records:
                yield functools.reduce(f, records, first)

        return functools.reduce(f, self.mapPartitions(fold).collect())


class Context:
    broadcast = accumulator = Shared

    def parallelize(self, records, partitions):
        assert partitions == 1
        return RDD((_copies(records), ()))
