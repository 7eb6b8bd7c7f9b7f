/* What the two readers of JSON share. They give each record's text, and a later step parses it. */
#pragma once

#include "reader/text/parser.h"

bool json_record_add_checked(struct parser *parser, struct value text, uint64_t origin,
                             struct error *error);

/* Adds a record, or rejects it. Its text is in the window: a str, or bytes if it is not UTF-8. */
static inline bool json_record_add(struct parser *parser, struct value text, uint64_t origin,
                                   struct error *error) {
    if (UNLIKELY(text.kind != VALUE_STR || parser->split->options.skip_bad_lines))
        return json_record_add_checked(parser, text, origin, error);
    parser_add(parser, text, origin);
    return true;
}

/* SOURCE_JSON_VALUES: values with any space between them. An array stands for its items. */
struct parser *json_values_parser(const struct split *split, struct byte_stream *stream);
