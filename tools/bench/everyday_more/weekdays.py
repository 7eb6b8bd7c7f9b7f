import csv
from dataclasses import dataclass
from datetime import datetime


@dataclass
class Order:
    placed: datetime
    customer: str
    quantity: int

    @classmethod
    def from_row(cls, row):
        return cls(datetime.strptime(row[1], "%Y-%m-%d %H:%M:%S"), row[2], int(row[4]))


def parse(lines):
    for row in csv.reader(lines):
        try:
            yield Order.from_row(row)
        except ValueError:
            pass


orders = sc.textFile("orders.csv").mapPartitions(parse)
orders.map(lambda o: (o.placed.strftime("%A"), o.quantity)).reduceByKey(lambda a, b: a + b)
