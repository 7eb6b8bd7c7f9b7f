rows = sc.textFile("sales.csv").map(lambda line: line.split(",")).filter(lambda r: r[0] != "order")
rows.map(lambda r: (r[2], r[3])).groupByKey().mapValues(lambda days: len(set(days)))
