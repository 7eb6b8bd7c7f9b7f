from operator import add
from urllib.parse import parse_qs, urlparse


def sources(line):
    try:
        target = line.split('"')[1].split()[1]
    except IndexError:
        return []
    url = urlparse(target)
    return [((url.path.split("/")[1], source), 1)
            for source in parse_qs(url.query).get("utm_source", [])]


sc.textFile("access.log").flatMap(sources).reduceByKey(add)
