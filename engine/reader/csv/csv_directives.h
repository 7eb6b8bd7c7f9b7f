/*
 * Logs that name their columns in a line that starts with "#Fields": the W3C's extended format, as
 * IIS, CloudFront and Exchange write it, and Zeek's.
 */
#pragma once

#include "base/buffer.h"

/* If the line, which has no end, is such a directive, appends its names as wire fields. */
bool csv_directive_names(struct slice line, struct buffer *names);

/* The separator of a log's rows, given its directive and its first row. */
const char *csv_directive_separator(struct slice directive, struct slice row);
