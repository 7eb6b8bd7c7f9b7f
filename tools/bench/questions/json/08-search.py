sc.rdd("base").filter(lambda span: "dmsk nqv" in span["message"].lower()).count()
