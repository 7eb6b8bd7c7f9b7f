calls = sc.rdd("base").filter(lambda span: span.get("http") is not None)
calls.map(lambda span: (span["ts"].hour, span["http"]["ms"])).reduceByKey(max)
