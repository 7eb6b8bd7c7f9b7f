import json


class Summary:
    def __init__(self):
        self.count = 0
        self.total = 0
        self.worst = 0

    def add(self, ms):
        self.count += 1
        self.total += ms
        self.worst = max(self.worst, ms)
        return self

    def merge(self, other):
        self.count += other.count
        self.total += other.total
        self.worst = max(self.worst, other.worst)
        return self


def timing(line):
    span = json.loads(line)
    return span["user"], span.get("http", {}).get("ms")


timed = sc.textFile("spans.jsonl").map(timing).filter(lambda pair: pair[1] is not None)
summaries = timed.aggregateByKey(Summary(), Summary.add, Summary.merge)
summaries.mapValues(lambda s: (s.count, s.total // s.count, s.worst))
