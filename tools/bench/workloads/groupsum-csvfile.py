sales = sc.csvFile("sales.csv")
pairs = sales.map(lambda row: (row["store"], (int(row["quantity"]), float(row["price"]))))
pairs.reduceByKey(lambda a, b: (a[0] + b[0], max(a[1], b[1])))
