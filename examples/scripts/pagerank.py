"""Ranks pages by the links between them. See the rounds in pagerank.rdd/lineage."""

from operator import add

DAMPING = 0.85
ROUNDS = 10


def shares(pair):
    page, (targets, rank) = pair
    yield page, 0.0  # so that a page that nothing links to stays in
    for target in targets:
        yield target, rank / len(targets)


edges = sc.textFile("links.txt").map(lambda line: tuple(line.split())).distinct()
links = edges.groupByKey().mapValues(sorted).cache()
ranks = links.mapValues(lambda targets: 1.0)

for _ in range(ROUNDS):
    received = links.join(ranks).flatMap(shares).reduceByKey(add, 2)
    ranks = received.mapValues(lambda total: 1 - DAMPING + DAMPING * total)

ranks.mapValues(lambda rank: round(rank, 4)).sortBy(lambda pair: (-pair[1], pair[0]))
