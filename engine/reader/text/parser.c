#include "reader/text/parser.h"

#include <stdlib.h>

#include "reader/text/utf8_repair.h"

void *parser_new(size_t size, const struct split *split, struct byte_stream *stream) {
    struct parser *parser = memory_new(1, size);

    parser->split = split;
    line_window_init(&parser->window, stream, split->begin == 0);
    parser->window.counts_lines = split->options.lists_rejects;
    return parser;
}

void parser_free(struct parser *parser) {
    if (parser->release)
        parser->release(parser);
    line_window_release(&parser->window);
    arena_release(&parser->arena);
    vector_each (warning, &parser->warnings)
        free(warning->reason);
    vector_release(&parser->warnings);
    free(parser);
}

void parser_warn(struct parser *parser, uint64_t origin, const char *reason) {
    vector_each (warning, &parser->warnings)
        if (strcmp(warning->reason, reason) == 0)
            return;
    vector_push(&parser->warnings, (struct parser_warning){string_copy(reason), origin});
}

void parser_check_nuls(struct parser *parser, struct slice text) {
    const char *nul = parser->has_nuls ? NULL : memchr(text.data, '\0', text.size);

    if (!nul)
        return;
    parser->has_nuls = true;
    parser_warn(parser, parser_origin_of(parser, nul),
                "the text holds NULs, as a crash or a truncated log leaves them. They were kept; "
                "replace(\"\\0\", \"\") removes them");
}

bool parser_reject(struct parser *parser, struct slice text, struct error *error) {
    const struct source_options *options = &parser->split->options;
    uint64_t origin = parser_origin_of(parser, text.data);

    if (!options->skip_bad_lines) {
        error_append(error, ADVICE_ON_BAD_LINES);
        error->origin = origin;
        return false;
    }

    if (!parser->rejects++)
        parser_warn(parser, origin, "bad lines were skipped, which NAME.rdd/rejects lists");
    if (options->lists_rejects) {
        size_t size = strcspn(error->message, ":;"); /* the advice follows */
        struct value reason = value_str(arena_copy(&parser->arena, error->message, size), size, 0);

        parser_add(parser, value_pair(reason, value_bytes(text), &parser->arena), origin);
    }
    return true;
}

void parser_repair(struct parser *parser, struct value *text, uint64_t origin) {
    struct slice repaired = utf8_repair(value_slice(*text), &parser->arena);

    *text = value_str(repaired.data, repaired.size, 0);
    if (!parser->repaired) {
        struct error reason;

        parser_explain_encoding(parser, &reason);
        error_append(&reason, ". They were read as U+FFFD");
        parser_warn(parser, origin, reason.message);
    }
    parser->repaired = true;
}

void parser_explain_encoding(const struct parser *parser, struct error *error) {
    error_format(error, EIO,
                 "some bytes are not valid %s; name the file's encoding with encoding=, such as "
                 "encoding=\"cp1252\" or encoding=\"utf-16\"",
                 parser->split->options.encoding);
}
