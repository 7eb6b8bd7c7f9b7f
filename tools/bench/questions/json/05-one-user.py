sc.rdd("base").filter(lambda span: span["user"] == "u6297").map(lambda span: span["message"])
