hits = sc.rdd("base").filter(lambda hit: "/orders/7777" in hit["url"])
hits.map(lambda hit: (hit["host"], hit["url"]))
