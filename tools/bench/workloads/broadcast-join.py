customers = sc.textFile("customers.csv").map(lambda line: line.split(","))
country = sc.broadcast(customers.collectAsMap())

rows = sc.textFile("sales.csv").map(lambda line: line.split(","))
orders = rows.filter(lambda row: row[0].isdigit())
orders.map(lambda row: (country.value.get(row[1], "unknown"), int(row[4]))).reduceByKey(max)
