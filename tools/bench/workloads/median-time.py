import json


def median(values):
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


events = sc.textFile("events.jsonl").map(lambda line: json.loads(line))
events.map(lambda event: (event["page"], event.get("ms", 0))).groupByKey().mapValues(median)
