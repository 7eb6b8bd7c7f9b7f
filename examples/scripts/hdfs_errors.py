"""Log mining, step 2: one dataset builds on another, by the name of its script."""

sc.rdd("errors").filter(lambda line: "HDFS" in line)
