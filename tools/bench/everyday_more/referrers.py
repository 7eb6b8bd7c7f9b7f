from urllib.parse import urlsplit


def referrer(line):
    try:
        url = line.split('"')[3]
    except IndexError:
        return []
    host = urlsplit(url).hostname or "direct"
    return [(host.removesuffix(".example"), 1)]


sc.textFile("access.log").flatMap(referrer).reduceByKey(lambda a, b: a + b)
