import re
from datetime import datetime

LINE = re.compile(r'(\S+) \S+ \S+ \[(\S+) \S+\] "(\S+) (\S+) [^"]*" '
                  r'(\d+) (\S+) "([^"]*)" "([^"]*)" (\S+)')


def parse(line):
    match = LINE.match(line)
    if not match:
        return None
    host, when, method, url, status, size, referrer, agent, seconds = match.groups()
    return {
        "host": host,
        "time": datetime.strptime(when, "%d/%b/%Y:%H:%M:%S"),
        "method": method,
        "url": url,
        "status": int(status),
        "size": 0 if size == "-" else int(size),
        "referrer": referrer,
        "agent": agent,
        "seconds": float(seconds),
    }


sc.textFile("access.log*").map(parse).filter(lambda hit: hit is not None)
