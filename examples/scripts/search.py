# The errors that have all the words given: cat mnt/search.rdd/args/HDFS
import sys

words = sys.argv[1:]
errors = sc.textFile("app.log").filter(lambda line: line.startswith("Error")).cache()
errors.filter(lambda line: all(word in line for word in words))
