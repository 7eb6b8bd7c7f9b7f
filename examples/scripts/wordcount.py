"""Every word and how often it occurs, the commonest first."""

import re
from operator import add

words = sc.textFile("harbour.txt").flatMap(lambda line: re.findall("[a-z]+", line.lower()))
counts = words.map(lambda word: (word, 1)).reduceByKey(add)
counts.sortBy(lambda pair: (-pair[1], pair[0]))
