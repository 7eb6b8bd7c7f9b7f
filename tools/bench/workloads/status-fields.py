from operator import add


def level_and_hour(line):
    level, stamp, component, *_ = line.split("\t")
    return (level.lower(), component, int(stamp[11:13])), 1


sc.textFile("app.log").map(level_and_hour).reduceByKey(add)
