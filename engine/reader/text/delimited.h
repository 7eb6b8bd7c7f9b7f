/* SOURCE_LINES and SOURCE_BYTE_LINES, where the options say what ends a record. */
#pragma once

#include "reader/text/parser.h"

struct parser *delimited_parser(const struct split *split, struct byte_stream *stream);
