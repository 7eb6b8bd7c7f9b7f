/* A record per row of CSV that has content: a dict under a header, and otherwise a list. */
#pragma once

#include "reader/text/parser.h"

struct parser *csv_parser(const struct split *split, struct byte_stream *stream);
