import re

LINE = re.compile(r'(\S+) \S+ \S+ \[(.*?)\] "(.*?)" (\d{3}) (\S+) "(.*?)" "(.*?)"')
FAMILIES = [("bot", "Robot"), ("firefox", "Firefox"), ("safari", "Safari"), ("curl", "Tool")]


def family(agent):
    agent = agent.lower()
    return next((name for word, name in FAMILIES if word in agent), "Other")


def parse(line):
    match = LINE.match(line)
    if match is None:
        return None
    return family(match.group(7)), int(match.group(4)) // 100


hits = sc.textFile("access.log").map(parse).filter(bool)
hits.map(lambda hit: (hit, 1)).reduceByKey(lambda a, b: a + b)
