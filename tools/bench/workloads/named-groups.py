import re

LINE = re.compile(r"^(?P<level>\w+)\t\S+\t(?P<part>\w+)\t.*? took=(?P<ms>\d+)")


def parse(line):
    if match := LINE.match(line):
        yield (match["level"], match["part"]), (int(match["ms"]), 1)


totals = sc.textFile("app.log").flatMap(parse).reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
totals.mapValues(lambda total: round(total[0] / total[1], 2))
