sc.rdd("base").filter(lambda span: "http" in span and span["http"]["ms"] > 5000).count()
