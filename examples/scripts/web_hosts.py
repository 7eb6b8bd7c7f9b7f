"""Bytes sent to each host. Every partition goes through an awk of its own, with no shell."""

from operator import add

SUBTOTALS = "awk '$10 ~ /^[0-9]+$/ { sum[$1] += $10 } END { for (h in sum) print h, sum[h] }'"

subtotals = sc.textFile("web/access.log*").pipe(SUBTOTALS).map(str.split)
subtotals.map(lambda fields: (fields[0], int(fields[1]))).reduceByKey(add).sortByKey()
