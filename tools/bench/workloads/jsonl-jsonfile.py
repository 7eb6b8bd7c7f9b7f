events = sc.jsonFile("events.jsonl")
paying = events.filter(lambda e: e["type"] == "buy" and e["user"]["plan"] == "pro")
paying.map(lambda e: (e["page"], e["ms"])).reduceByKey(lambda a, b: a + b)
