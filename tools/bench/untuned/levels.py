fields = sc.textFile("app.log").map(lambda line: line.split("\t"))
fields.map(lambda f: ((f[2], f[0]), 1)).reduceByKey(lambda a, b: a + b)
