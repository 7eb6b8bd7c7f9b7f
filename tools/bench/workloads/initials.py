def initial_pairs(line):
    words = line.split()
    for first, second in zip(words, words[1:]):
        yield first[0] + second[0], 1


sc.textFile("text.txt").flatMap(initial_pairs).reduceByKey(lambda x, y: x + y)
