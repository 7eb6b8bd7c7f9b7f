from datetime import datetime
from typing import NamedTuple


class Span(NamedTuple):
    first: datetime
    last: datetime
    orders: int

    @property
    def days(self):
        return (self.last.date() - self.first.date()).days


def start(row):
    placed = datetime.fromisoformat(row["placed"])
    return row["customer"], Span(placed, placed, 1)


def widen(a, b):
    return Span(min(a.first, b.first), max(a.last, b.last), a.orders + b.orders)


spans = sc.csvFile("orders.csv").map(start).reduceByKey(widen)
spans.filter(lambda pair: pair[1].orders > 1).mapValues(lambda span: (span.days, span.orders))
