import re
from datetime import datetime

LINE = re.compile(r'(?P<ip>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] '
                  r'"(?P<request>[^"]*)" (?P<status>\d{3})')


def parse(line):
    m = LINE.match(line)
    if not m:
        return None
    entry = m.groupdict()
    entry["time"] = datetime.strptime(entry["time"], "%d/%b/%Y:%H:%M:%S %z")
    entry["status"] = int(entry["status"])
    return entry


entries = sc.textFile("access.log").map(parse).filter(lambda e: e is not None)
minutes = entries.map(lambda e: (e["time"].strftime("%Y-%m-%d %H:%M"),
                                 (1, int(e["status"] >= 500))))
minutes.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
