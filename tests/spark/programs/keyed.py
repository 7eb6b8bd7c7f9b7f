from operator import add

from _report import show, show_failure, show_parts, show_sorted
from pyspark.rdd import portable_hash

left = sc.parallelize([("a", 1), ("b", 2), ("a", 3), (None, 4), ("c", 5), ("a", 6)], 3)
right = sc.parallelize([("a", "x"), ("d", "y"), (None, "z"), ("a", "w"), ("b", None)], 5)
numbers = sc.parallelize([5, 3, 5, 1, 8, 3, 9], 3)


def append(items, item):
    items.append(item)
    return items


show_sorted("reduceByKey", left.reduceByKey(add))
show_sorted("reduceByKey to a count", left.reduceByKey(max, 2))
show_sorted("foldByKey", left.foldByKey(10, add))
show_sorted("aggregateByKey", left.aggregateByKey([], append, add))
show_sorted("aggregateByKey from a list", left.aggregateByKey([0], append, add))
show_sorted("aggregateByKey to tuples", left.aggregateByKey(
    (0, 0), lambda a, n: (a[0] + n, a[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])))
show_sorted("combineByKey", left.combineByKey(str, lambda a, n: f"{a},{n}", "{}|{}".format))
show_sorted("groupByKey", left.groupByKey())
show_sorted("a group is read twice", left.groupByKey().mapValues(lambda g: (len(g), *g, *g)))
show_sorted("a group's data", left.groupByKey().mapValues(lambda group: group.data[-1:]))
show_sorted("groupBy", numbers.groupBy(lambda n: n % 2, 2))
show_sorted("distinct", numbers.distinct())
show_sorted("equal numbers", sc.parallelize([(1.0, 1), (1, 2), (True, 4)], 2).reduceByKey(add))
show_sorted("tuples as keys", left.map(lambda kv: ((kv[0], None), kv[1])).reduceByKey(add))
show_failure("a list as a key", sc.parallelize([([1], 1)]).reduceByKey(add).collect)

for name in "join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin", "cogroup", "subtractByKey":
    show_sorted(name, getattr(left, name)(right))
    show(f"{name} to a count", getattr(left, name)(right, 2).getNumPartitions())
show_sorted("groupWith", left.groupWith(right, left))
show_sorted("subtract", numbers.subtract(sc.parallelize([3, 3, 9, 7], 5)))
show_sorted("intersection", numbers.intersection(sc.parallelize([3, 3, 9, 7], 5)))

reduced = left.reduceByKey(add)
show_sorted("a join of like partitions", reduced.join(reduced.mapValues(str)))
show_sorted("a union of like partitions", reduced.union(reduced))
show("a map forgets the partitioner", reduced.join(reduced.map(tuple)).getNumPartitions())

show("portable_hash", [portable_hash(key) for key in (None, (), (1, 2), ((-5,), None), -1)])
show_parts("partitionBy", left.partitionBy(4))
show_parts("partitionBy a function", numbers.keyBy(abs).partitionBy(3, lambda n: -n))
show("reduceByKey stays in place", left.partitionBy(3).reduceByKey(add).mapPartitions(
    lambda part: [sorted(part, key=repr)]).collect())
show("reduceByKey by a function", numbers.keyBy(abs).reduceByKey(add, 2, lambda n: n > 4).glom()
     .map(sorted).collect())
show_parts("sorted within partitions", numbers.keyBy(abs).repartitionAndSortWithinPartitions(
    2, lambda n: n // 4, False))

named = left.filter(lambda kv: kv[0])
show("sortBy", (numbers.sortBy(lambda n: -n).collect(), numbers.sortBy(abs).getNumPartitions()))
show("sortByKey is stable", named.sortByKey().collect())
show("descending is stable", named.sortByKey(False, 2).collect())
show("sortByKey by a function", named.sortByKey(True, 1, lambda key: -ord(key)).collect())
show("lookup", (left.lookup("a"), reduced.lookup(None), left.lookup("z")))
