from collections import namedtuple
from datetime import date
from decimal import Decimal

Sale = namedtuple("Sale", "order customer store day quantity price")


def quarter(day):
    day = date.fromisoformat(day)
    return f"{day.year}-Q{(day.month - 1) // 3 + 1}"


lines = sc.textFile("sales.csv")
header = lines.first()
sales = lines.filter(lambda line: line != header).map(lambda line: Sale(*line.split(",")))
revenue = sales.map(lambda sale: (quarter(sale.day), Decimal(sale.price) * int(sale.quantity)))
revenue.reduceByKey(lambda a, b: a + b)
