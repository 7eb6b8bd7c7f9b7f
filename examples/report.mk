# A report that make rebuilds when a log or a script has changed, and only then:
#
#   make -f examples/report.mk MNT=mnt

MNT ?= mnt

.DELETE_ON_ERROR:

report.txt: $(MNT)/errors $(MNT)/web_pages.csv
	awk 'END { print NR, "errors" }' $(MNT)/errors >$@
	awk -F, 'NR > 1 && $$3 { print $$3, "failed requests for", $$1 }' $(MNT)/web_pages.csv >>$@
