"""Log mining, step 1: the errors in a log of tab-separated level, time, service and request."""

sc.textFile("app.log").filter(lambda line: line.startswith("Error")).cache()
