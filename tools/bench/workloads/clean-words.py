import string

STOP = {"ykvm", "dmsk", "iy", "cc"}
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def words(line):
    return [word for word in line.lower().translate(NO_PUNCTUATION).split()
            if len(word) > 2 and word not in STOP]


sc.textFile("text.txt").flatMap(words).map(lambda word: (word, 1)).foldByKey(0, lambda a, b: a + b)
