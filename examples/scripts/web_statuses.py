# Rotated and gzipped web logs, with no parser to write.
hits = sc.logFile("web/access.log*")
sorted(hits.map(lambda hit: (hit["time"].date().isoformat(), hit["status"])).countByValue().items())
