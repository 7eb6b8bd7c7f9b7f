#include "reader/parser.h"

#include <stdlib.h>

#include "reader/utf8_repair.h"

void *parser_new(size_t size, const struct split *split, struct byte_stream *stream) {
    struct parser *parser = memory_new(1, size);

    parser->split = split;
    line_window_init(&parser->window, stream, split->begin == 0);
    return parser;
}

void parser_free(struct parser *parser) {
    if (parser->release)
        parser->release(parser);
    line_window_release(&parser->window);
    arena_release(&parser->arena);
    free(parser);
}

void parser_repair(struct parser *parser, struct value *text, uint64_t origin) {
    struct slice repaired = utf8_repair(value_slice(*text), &parser->arena);

    *text = value_str(repaired.data, repaired.size, 0);
    if (!parser->repaired)
        parser->repaired = origin;
}

void parser_explain_encoding(const struct parser *parser, struct error *error) {
    error_format(error, EIO,
                 "some bytes are not valid %s; name the file's encoding with encoding=, such as "
                 "encoding=\"cp1252\" or encoding=\"utf-16\"",
                 parser->split->options.encoding);
}
