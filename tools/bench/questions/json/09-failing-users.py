failed = sc.rdd("base").filter(lambda span: "http" in span and span["http"]["status"] >= 500)
failed.map(lambda span: span["user"]).distinct().count()
