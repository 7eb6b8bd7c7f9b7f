"""The line with the most words. The result of an action is a dataset too."""

lines = sc.textFile("harbour.txt").map(lambda line: (len(line.split()), line))
lines.reduce(max)
