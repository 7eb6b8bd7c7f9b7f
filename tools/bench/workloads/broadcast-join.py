country = sc.broadcast(sc.textFile("customers.csv").map(lambda line: line.split(",")).collectAsMap())

rows = sc.textFile("sales.csv").map(lambda line: line.split(",")).filter(lambda row: row[0].isdigit())
rows.map(lambda row: (country.value.get(row[1], "unknown"), int(row[4]))).reduceByKey(max)
