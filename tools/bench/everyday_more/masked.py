import hashlib
import re

CLIENT = re.compile(r"client=([\d.]+)")


def mask(match):
    return "client=" + hashlib.md5(match.group(1).encode()).hexdigest()[:8]


def clean(line):
    level, _, service, _, message = line.split("\t", 4)
    if level in ("Error", "Warn"):
        yield service, CLIENT.sub(mask, message)


sc.textFile("app.log").flatMap(clean)
