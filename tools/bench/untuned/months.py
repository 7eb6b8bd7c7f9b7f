rows = sc.textFile("sales.csv").map(lambda line: line.split(",")).filter(lambda r: r[0] != "order")
cents = rows.map(lambda r: (r[3][:7], int(r[4]) * round(float(r[5]) * 100)))
cents.reduceByKey(lambda a, b: a + b)
