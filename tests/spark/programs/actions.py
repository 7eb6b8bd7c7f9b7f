from operator import add

from _report import show, show_failure

numbers = sc.parallelize([5, 3, 8, 1, 9, 2, 8], 3)
words = sc.parallelize("pear fig apple fig plum pear fig".split(), 2)
pairs = words.keyBy(len)
nothing = sc.parallelize([], 2)

show("count and sum", (numbers.count(), numbers.sum(), nothing.count(), nothing.sum()))
show("integers do not overflow", sc.parallelize([2 ** 62] * 8, 2).sum())
show("take", [numbers.take(count) for count in (0, 1, 4, 99)])
show("take far in", sc.range(1000, numSlices=20).filter(lambda n: n > 900).take(2))
show("take stops before an error", sc.parallelize([1, 2, 0], 1).map(lambda n: 2 // n).take(2))
show("first and isEmpty", (numbers.first(), numbers.isEmpty(), nothing.isEmpty()))
show("reduce", (words.reduce(add), numbers.treeReduce(add)))
show("fold", (words.fold("_", add), nothing.fold(1, add)))
show("aggregate", numbers.aggregate([], lambda a, n: a + [n], lambda a, b: [a, b]))
show("treeAggregate", numbers.treeAggregate(0, lambda a, n: a + n * n, add))
show("extremes", (numbers.max(), numbers.min(), words.max(len), words.min(key=len)))
show("top", (numbers.top(3), words.top(3, key=len)))
show("takeOrdered", (numbers.takeOrdered(3), words.takeOrdered(4, key=len)))
show("countByValue", words.countByValue())
show("countByKey", pairs.countByKey())
show("collectAsMap", pairs.collectAsMap())
show("reduceByKeyLocally", pairs.reduceByKeyLocally(add))
show("toLocalIterator", (list(numbers.toLocalIterator()), list(words.toLocalIterator(True))))
show("runJob", sc.runJob(numbers, lambda part: [sum(part)], [2, 0]))
for name in "first", "max", "min":
    show_failure(f"{name} of nothing", getattr(nothing, name), ValueError)
show_failure("reduce of nothing", lambda: nothing.reduce(add), ValueError)
show_failure("a function that fails", numbers.map(lambda n: 1 // (n - 9)).collect)
show_failure("StopIteration is no end", numbers.map(lambda n: next(iter(()))).collect)

for name in "mean", "variance", "stdev", "sampleVariance", "sampleStdev":
    show(name, getattr(numbers, name)())
show("stats", list(numbers.stats().asDict().items()))
show("stats as text", (sc.parallelize([1, 3], 2).stats(), nothing.stats()))
show("histogram", [sc.range(11).histogram(count) for count in (1, 2, 4)])
show("histogram of one value", sc.parallelize([1, 1]).histogram(3))
show("histogram by edges", sc.parallelize([1, None, float("nan"), 5, 6, 7]).histogram([0, 5, 6]))
show("histogram of text", words.histogram(("a", "g", "z")))
show_failure("histogram by falling edges", lambda: numbers.histogram([2, 1]), ValueError)
show_failure("histogram of nothing", lambda: nothing.histogram(2), ValueError)
show("approximations", (numbers.countApprox(9000), numbers.sumApprox(9000),
                        numbers.meanApprox(9000), words.countApproxDistinct()))

many = sc.range(10000, numSlices=3)
sample = many.sample(False, 0.1, 7).collect()
show("sample", (800 < len(sample) < 1200, sample == sorted(set(sample)),
                sample == many.sample(False, 0.1, 7).collect()))
show("sample with replacement", 19000 < many.sample(True, 2.0, 7).count() < 21000)
show("sampleByKey", pairs.sampleByKey(False, {3: 1.0, 4: 0.0, 5: 1.0}, 7).collect())
small, large = (part.collect() for part in many.randomSplit([1, 3], 7))
show("randomSplit", (2200 < len(small) < 2800, sorted(small + large) == list(range(10000))))
show("takeSample", (len(set(many.takeSample(False, 50, 7))), len(numbers.takeSample(True, 20)),
                    sorted(numbers.takeSample(False, 20)), nothing.takeSample(True, 2)))
