"""Every way in which a task draws on other partitions. Prints the same on either back end."""

import collections
import dataclasses
import random
from operator import add

from pyspark import SparkContext, TaskContext

sc = SparkContext.getOrCreate()
Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Colour:
    name: str


pairs = sc.parallelize([(n % 7, n) for n in range(60)], 3)
names = sc.parallelize([(n, Colour(f"c{n}")) for n in range(3, 9)], 2)
sums = pairs.reduceByKey(add, 2)

print(sums.glom().collect(), pairs.reduceByKey(add, 3).glom().collect())
print(sums.fullOuterJoin(names, 2).map(lambda pair: Point(*pair[1])).groupBy(bool, 1)
      .mapValues(list).collect())
print(sums.union(pairs).coalesce(2).distinct(2).collect())
print(sums.coalesce(1).cartesian(sums).count(), pairs.countByKey())
print(pairs.sortBy(lambda pair: pair[0], ascending=False).zipWithIndex().collect())
print(sc.emptyRDD().groupByKey(2).collect())

wide = sc.parallelize(range(12), 2).map(lambda n: (n % 3, str(n) * 1_000_000)).groupByKey(2)
print([(key, [text[-2:] + str(len(text)) for text in texts]) for key, texts in wide.collect()])

seen, factor = sc.accumulator(0), sc.broadcast(3)
scaled = pairs.map(lambda pair: (seen.add(1), (TaskContext.get().partitionId(), factor.value))[1])
print(scaled.reduceByKey(add, 2).collect(), seen.value)

drawn = sc.parallelize(range(4), 2).map(lambda _: random.random()).cache()
print(drawn.collect() == drawn.map(float).collect())
