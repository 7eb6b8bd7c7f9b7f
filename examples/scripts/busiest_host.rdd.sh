#!/bin/bash
# from: web/access.log*
# The host with the most requests, over rotated and gzipped logs.
cut -d ' ' -f 1 | sort | uniq -c | sort -rn | head -1
