sc.rdd("base").flatMap(lambda span: span.get("tags", [])).countByValue()
