import json

spans = sc.textFile("spans.jsonl").map(json.loads).filter(lambda s: "http" in s)
spans.filter(lambda s: s["http"]["ms"] > 1000).map(lambda s: f"{s['user']},{s['http']['status']}")
