rows = sc.csvFile("sales.csv").filter(lambda row: int(row["quantity"]) >= 10)
rows.map(lambda row: row["customer"]).distinct().count()
