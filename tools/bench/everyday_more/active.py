import json
from datetime import datetime, timedelta, timezone

LOCAL = timezone(timedelta(hours=-5))


def visit(line):
    span = json.loads(line)
    when = datetime.fromisoformat(span["ts"].replace("Z", "+00:00")).astimezone(LOCAL)
    return when.date().isoformat(), {span["user"]}


def union(a, b):
    a.update(b)
    return a


sc.textFile("spans.jsonl").map(visit).reduceByKey(union).mapValues(len)
