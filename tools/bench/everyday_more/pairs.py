import string

STOP = {"ykvm", "dmsk", "cc", "iy"}


def tokens(text):
    words = (word.strip(string.punctuation) for word in text.lower().split())
    return [word for word in words if word and word not in STOP]


def bigrams(event):
    words = tokens(event.get("note", ""))
    return [f"{first} {second}" for first, second in zip(words, words[1:])]


counts = sc.jsonFile("events.jsonl").flatMap(bigrams).map(lambda pair: (pair, 1))
counts.reduceByKey(lambda a, b: a + b).filter(lambda pair: pair[1] >= 50)
