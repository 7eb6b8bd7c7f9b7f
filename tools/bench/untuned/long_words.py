words = sc.textFile("text.txt").flatMap(lambda line: line.lower().split(" "))
words.filter(lambda w: len(w) > 8).map(lambda w: (w[0], 1)).reduceByKey(lambda a, b: a + b)
