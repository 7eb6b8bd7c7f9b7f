/* Records that are not lines: SOURCE_WHOLE_TEXT, SOURCE_WHOLE_BYTES and SOURCE_FIXED. */
#pragma once

#include "reader/text/parser.h"

struct parser *whole_file_parser(const struct split *split, struct byte_stream *stream);
struct parser *whole_fixed_parser(const struct split *split, struct byte_stream *stream);
