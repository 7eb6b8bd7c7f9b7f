"""Log mining, step 3: the fourth field of those errors, which names the request."""

sc.rdd("hdfs_errors").map(lambda line: line.split("\t")[3])
