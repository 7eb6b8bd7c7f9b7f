words = sc.textFile("text.txt").map(lambda line: max(line.split(), key=len, default=""))
words.max(key=lambda word: (len(word), word))
