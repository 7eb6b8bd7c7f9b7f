import hashlib


def fingerprint(span):
    text = " ".join(sorted(span["message"].lower().split()))
    return hashlib.md5(text.encode()).hexdigest()


counts = sc.jsonFile("spans.jsonl").map(lambda span: (fingerprint(span), 1)).reduceByKey(lambda a,
                                                                                         b: a + b)
counts.filter(lambda pair: pair[1] > 1)
