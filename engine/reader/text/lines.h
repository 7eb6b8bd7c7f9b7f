/* A record per line: SOURCE_LINES, SOURCE_BYTE_LINES and SOURCE_JSON_LINES. */
#pragma once

#include "reader/text/parser.h"

struct parser *lines_parser(const struct split *split, struct byte_stream *stream);
