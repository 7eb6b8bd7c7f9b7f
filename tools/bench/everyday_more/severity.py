from collections import defaultdict
from datetime import datetime
from enum import Enum


class Level(Enum):
    INFO = "Info"
    WARN = "Warn"
    ERROR = "Error"


def count(lines):
    counts = defaultdict(int)
    for line in lines:
        level, stamp, *_ = line.split("\t")
        try:
            level = Level(level)
        except ValueError:
            continue
        if level is not Level.INFO:
            counts[level.name, datetime.fromisoformat(stamp).hour] += 1
    yield from counts.items()


sc.textFile("app.log").mapPartitions(count).reduceByKey(lambda a, b: a + b)
