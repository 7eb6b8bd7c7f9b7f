/* What the formats share: each turns a window into batches of records. */
#pragma once

#include "reader/split.h"
#include "record/stream.h"

struct parser_warning {
    char *reason;
    uint64_t origin; /* of the first record that it applies to, or 0 for the file */
};

/* The first member of each format's own struct, which parser_free() frees. */
struct parser {
    /* Adds some records, or none at the end. Those added before a failure are still given. */
    bool (*fill)(struct parser *parser, struct error *error);
    void (*release)(struct parser *parser); /* may be NULL */

    const struct split *split;
    const struct needles *needles; /* or NULL; a parser is free to ignore them */
    struct line_window window;
    struct arena arena;                     /* the batch's */
    VECTOR(struct parser_warning) warnings; /* each reason once */
    uint64_t rejects;
    bool repaired, has_nuls;

    size_t count;
    struct value records[BATCH_RECORDS];
    uint64_t origins[BATCH_RECORDS];
};

/* A zeroed struct of `size` bytes. Takes the byte stream, which gives UTF-8, and borrows the split.
 */
void *parser_new(size_t size, const struct split *split, struct byte_stream *stream);
void parser_free(struct parser *parser);

/* Records something about the input that does not stop its reading. */
void parser_warn(struct parser *parser, uint64_t origin, const char *reason);

/* Warns if some text of the window holds a NUL. */
void parser_check_nuls(struct parser *parser, struct slice text);

/*
 * Deals with a bad record in the window, for which `error` has been started: skips it if the
 * options allow, and otherwise fails. Where rejects are listed, adds the record (reason, bytes).
 */
bool parser_reject(struct parser *parser, struct slice text, struct error *error);

/* Replaces what is not UTF-8 in a str, as errors="replace" does. */
void parser_repair(struct parser *parser, struct value *text, uint64_t origin);

/* Starts the error, or the warning, for bytes that do not decode. */
void parser_explain_encoding(const struct parser *parser, struct error *error);

/* Returns false, having blamed the error on the record at the window's position. */
static inline bool parser_fail(const struct parser *parser, struct error *error) {
    error->origin = line_window_origin(&parser->window);
    return false;
}

static inline uint64_t parser_origin_of(const struct parser *parser, const char *text) {
    return parser->window.dropped + (uint64_t)(text - parser->window.bytes.data) + 1;
}

static inline void parser_add(struct parser *parser, struct value record, uint64_t origin) {
    parser->records[parser->count] = record;
    parser->origins[parser->count++] = origin;
}
