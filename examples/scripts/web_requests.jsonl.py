"""A web server's logs as records. The glob takes in the rotated and the gzipped ones."""

import re

REQUEST = re.compile(r'(\S+) \S+ \S+ \[([^]]+)\] "\w+ (\S+) [^"]*" (\d+) (\d+)')


def parse(line):
    match = REQUEST.match(line)
    if match:
        host, time, path, status, size = match.groups()
        yield {"host": host, "time": time, "path": path, "status": int(status), "bytes": int(size)}


sc.textFile("web/access.log*").flatMap(parse)
