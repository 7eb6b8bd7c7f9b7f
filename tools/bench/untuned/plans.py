events = sc.jsonFile("events.jsonl").filter(lambda e: e["ms"] > 100)
pairs = events.map(lambda e: (e["user"]["plan"] + "/" + e["type"], (e["ms"], 1)))
pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1])).mapValues(lambda v: v[0] // v[1])
