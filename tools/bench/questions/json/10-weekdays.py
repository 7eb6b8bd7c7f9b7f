days = sc.rdd("base").map(lambda span: (span["ts"].isoweekday(), len(span.get("tags", []))))
days.countByValue()
