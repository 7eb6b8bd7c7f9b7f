import json


def reshape(line):
    event = json.loads(line)
    user = event.pop("user")
    event["plan"] = user["plan"].upper()
    event["slow"] = event["ms"] > 1000
    return json.dumps(event)


sc.textFile("events.jsonl").filter(lambda line: '"buy"' in line).map(reshape)
