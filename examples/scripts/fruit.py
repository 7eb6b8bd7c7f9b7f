"""A tour of the basic operations. What a script prints is its file."""

basket = sc.parallelize(["apple", "banana", "cherry", "apple", "fig"], 2).cache()
stall = sc.parallelize(["fig", "grape", "apple", "lime"], 2)

print("map:", basket.map(str.upper).collect())
print("filter:", basket.filter(lambda fruit: "a" in fruit).collect())
print("flatMap:", stall.flatMap(list).take(5))
print("mapPartitions:", basket.mapPartitions(lambda part: ["+".join(part)]).collect())
print("union:", basket.union(stall).count())
print("intersection:", sorted(basket.intersection(stall).collect()))
print("distinct:", sorted(basket.distinct().collect()))

pairs = basket.map(lambda fruit: (fruit, 1))
print("reduceByKey:", sorted(pairs.reduceByKey(lambda a, b: a + b).collect()))
print("first:", stall.first())
print("sum:", basket.map(len).sum())
print("reduce:", stall.reduce(max))
