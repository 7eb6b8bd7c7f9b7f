lines = sc.textFile("app.log")
times = lines.map(lambda line: int(line.split("took=")[1].split("ms")[0]))
times.map(lambda ms: (ms // 100 * 100, 1)).reduceByKey(lambda a, b: a + b).sortByKey()
