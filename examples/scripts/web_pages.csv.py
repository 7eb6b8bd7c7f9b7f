"""Hits, failures and bytes for each page. Dicts give the CSV file its header."""


def tally(request):
    return request["path"], (1, int(request["status"] >= 400), request["bytes"])


def add(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def row(pair):
    path, (hits, failures, size) = pair
    return {"path": path, "hits": hits, "failures": failures, "bytes": size}


totals = sc.rdd("web_requests.jsonl").map(tally).reduceByKey(add)
totals.sortBy(lambda pair: (-pair[1][0], pair[0])).map(row)
