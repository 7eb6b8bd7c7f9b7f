import csv

with open("customers.csv", newline="") as file:
    countries = sc.broadcast(dict(csv.reader(file)))


def size(row):
    quantity = row["quantity"].strip()
    if not quantity.isdigit():
        return "unknown"
    return "bulk" if int(quantity) >= 10 else "retail"


orders = sc.csvFile("orders.csv")
keyed = orders.map(lambda row: ((countries.value.get(row["customer"], "none"), size(row)), 1))
keyed.reduceByKey(lambda a, b: a + b)
