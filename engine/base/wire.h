/*
 * The encoding of messages and of small stored structures: a sequence of fields, each one of
 *
 *     'n' number:8            'b' size:8 bytes
 *
 * little-endian. Text and digests are bytes. rddfs/base/wire.py is the same in Python.
 */
#pragma once

#include "base/digest.h"

void wire_put_number(struct buffer *out, uint64_t number);
void wire_put_bytes(struct buffer *out, struct slice bytes);
void wire_put_bytes_head(struct buffer *out, size_t size); /* the bytes are to follow */
void wire_put_text(struct buffer *out, const char *text);
void wire_put_digest(struct buffer *out, struct digest digest);

/* Reads fields. After a wrong or missing one all are zero or empty: check `failed` once, last. */
struct wire {
    struct slice rest;
    bool failed;
};

static inline struct wire wire_over(struct slice bytes) {
    return (struct wire){bytes, false};
}

static inline bool wire_has_more(const struct wire *in) {
    return in->rest.size && !in->failed;
}

uint64_t wire_number(struct wire *in);
uint64_t wire_below(struct wire *in, uint64_t limit); /* a number that must be less than limit */
size_t wire_count(struct wire *in);                   /* a number of fields that are to follow */
struct slice wire_bytes(struct wire *in);
struct buffer wire_buffer(struct wire *in); /* a copy of bytes */
char *wire_text(struct wire *in);           /* a copy, for free() */
struct digest wire_digest(struct wire *in);
