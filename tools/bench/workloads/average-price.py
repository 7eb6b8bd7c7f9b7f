def parse(line):
    try:
        _, _, store, day, quantity, price = line.strip().split(",")
        return [((store, day[:7]), int(quantity) * round(float(price) * 100))]
    except ValueError:
        return []


sums = sc.textFile("sales.csv").flatMap(parse).aggregateByKey(
    (0, 0), lambda total, cents: (total[0] + cents, total[1] + 1),
    lambda left, right: (left[0] + right[0], left[1] + right[1]))
sums.mapValues(lambda total: total[0] / total[1] / 100)
