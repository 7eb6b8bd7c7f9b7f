rows = sc.textFile("sales.csv").filter(lambda line: line[0].isdigit()).map(lambda s: s.split(","))
sc.parallelize(rows.map(lambda r: (float(r[5]), int(r[0]), r[2])).top(20))
