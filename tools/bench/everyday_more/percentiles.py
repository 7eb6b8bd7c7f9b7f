import math


def percentile(values, share):
    ordered = sorted(values)
    return ordered[math.ceil(share * len(ordered)) - 1]


def parse(line):
    parts = line.split()
    if len(parts) < 12:
        return None
    area = parts[6].strip("/").split("/")[0]
    return area, round(float(parts[-1]) * 1000)


times = sc.textFile("access.log").map(parse).filter(lambda pair: pair is not None)
times.groupByKey().mapValues(lambda ms: (percentile(ms, 0.5), percentile(ms, 0.99)))
