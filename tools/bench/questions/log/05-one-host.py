hits = sc.rdd("base").filter(lambda hit: hit["host"] == "10.0.39.64")
hits.map(lambda hit: (hit["time"], hit["url"], hit["status"]))
