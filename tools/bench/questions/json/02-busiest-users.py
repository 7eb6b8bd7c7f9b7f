counts = sc.rdd("base").map(lambda span: (span["user"], 1)).reduceByKey(lambda a, b: a + b)
counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0]))
