from pyspark.sql import Row


def parse(line):
    level, time, part, request, message = line.split("\t")
    return Row(level=level, day=time[:10], part=part, size=len(message))


rows = sc.textFile("app.log").map(parse).cache()
total = rows.count()
sizes = rows.map(lambda row: ((row.day, row.level), row.size)).reduceByKey(lambda a, b: a + b)
sizes.mapValues(lambda size: size / total)
