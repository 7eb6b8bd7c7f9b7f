import re

words = sc.textFile("text.txt").flatMap(lambda line: re.findall(r"\w+", line))
words.map(len).countByValue()
