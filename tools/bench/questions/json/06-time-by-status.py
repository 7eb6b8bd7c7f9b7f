calls = sc.rdd("base").filter(lambda span: "http" in span).map(lambda span: span["http"])
calls.map(lambda call: (call["status"], call["ms"])).reduceByKey(lambda a, b: a + b)
