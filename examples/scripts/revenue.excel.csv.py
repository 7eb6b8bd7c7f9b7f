"""Joins two CSV files into one that a spreadsheet opens. Their separators are worked out."""

from decimal import Decimal
from operator import add


def amount(order):
    return order["customer"], int(order["quantity"]) * Decimal(order["price"])


def row(pair):
    revenue, customer = pair[1]
    return {"Customer": customer["name"], "City": customer["city"], "Revenue": revenue}


revenues = sc.csvFile("orders.csv").map(amount).reduceByKey(add)
customers = sc.csvFile("customers.csv").keyBy(lambda customer: customer["id"])
revenues.join(customers).map(row).sortBy(lambda row: row["Revenue"], ascending=False)
