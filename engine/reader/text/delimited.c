#include "reader/text/delimited.h"

#include "reader/text/simd_lines.h"
#include "reader/text/utf8_repair.h"

static void add_record(struct parser *parser, struct slice text) {
    uint64_t origin = line_window_origin(&parser->window);
    struct value record = value_str(text.data, text.size, VALUE_ASCII);

    if (parser->split->options.format == SOURCE_BYTE_LINES) {
        record = value_bytes(text);
    } else if (simd_ascii_size(text.data, text.size) < text.size) {
        record.flags = 0;
        parser_check_nuls(parser, text);
        if (utf8_valid_size(text) < text.size)
            parser_repair(parser, &record, origin);
    }
    parser_add(parser, record, origin);
}

static bool fill(struct parser *parser, struct error *error) {
    struct line_window *window = &parser->window;
    struct slice ending = buffer_slice(&parser->split->options.line_separator);

    while (parser->count < BATCH_RECORDS) {
        struct slice rest = line_window_rest(window);
        const char *end = memmem(rest.data, rest.size, ending.data, ending.size);

        if (end || (window->ended && rest.size)) {
            struct slice text = {rest.data, end ? (size_t)(end - rest.data) : rest.size};

            add_record(parser, text);
            window->position += MIN(text.size + ending.size, rest.size);
        } else if (parser->count || window->ended) {
            break; /* extending would move the text that these records point to */
        } else if (!line_window_extend_bytes(window, error)) {
            return false;
        }
    }
    return true;
}

struct parser *delimited_parser(const struct split *split, struct byte_stream *stream) {
    struct parser *parser = parser_new(sizeof *parser, split, stream);

    parser->fill = fill;
    return parser;
}
