lines = sc.textFile("access.log").filter(lambda line: '" 404 ' in line)
paths = lines.map(lambda line: (line.split()[6].split("?")[0], 1))
paths.reduceByKey(lambda a, b: a + b).filter(lambda pair: pair[1] > 5)
