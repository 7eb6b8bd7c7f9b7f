/* What the formats share: each turns a window into batches of records. */
#pragma once

#include "reader/split.h"
#include "record/stream.h"

/* The first member of each format's own struct, which parser_free() frees. */
struct parser {
    /* Adds some records, or none at the end. Those added before a failure are still given. */
    bool (*fill)(struct parser *parser, struct error *error);
    void (*release)(struct parser *parser); /* may be NULL */

    const struct split *split;
    struct line_window window;
    struct arena arena; /* the batch's */
    uint64_t repaired;  /* the origin of the first record with bytes that did not decode, or 0 */

    size_t count;
    struct value records[BATCH_RECORDS];
    uint64_t origins[BATCH_RECORDS];
};

/* A zeroed struct of `size` bytes. Takes the byte stream, which gives UTF-8, and borrows the split.
 */
void *parser_new(size_t size, const struct split *split, struct byte_stream *stream);
void parser_free(struct parser *parser);

/* Replaces what is not UTF-8 in a str, as errors="replace" does. */
void parser_repair(struct parser *parser, struct value *text, uint64_t origin);

/* Starts the error, or the warning, for bytes that do not decode. */
void parser_explain_encoding(const struct parser *parser, struct error *error);

/* Returns false, having blamed the error on the record at the window's position. */
static inline bool parser_fail(const struct parser *parser, struct error *error) {
    error->origin = line_window_origin(&parser->window);
    return false;
}

static inline void parser_add(struct parser *parser, struct value record, uint64_t origin) {
    parser->records[parser->count] = record;
    parser->origins[parser->count++] = origin;
}
