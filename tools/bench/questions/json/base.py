import json
from datetime import datetime


def parse(line):
    try:
        span = json.loads(line)
    except ValueError:
        return None
    span["ts"] = datetime.fromisoformat(span["ts"].removesuffix("Z"))
    return span


sc.textFile("spans.jsonl*").map(parse).filter(lambda span: span is not None)
