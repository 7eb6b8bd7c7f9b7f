/*
 * Bytes, pulled. A split is read through a chain of feeds: a range of its file, then perhaps a
 * decompressor, then perhaps a decoder. A feed owns its input and borrows the file's name.
 */
#pragma once

#include "base/digest.h"
#include "base/error.h"

enum {
    FEED_BLOCK = 128 << 10 /* what to ask for at once: few calls, yet it stays in the L2 cache */
};

struct feed {
    bool (*read)(struct feed *feed, char *data, size_t size, size_t *got, struct error *error);
    void (*free)(struct feed *feed);
    const char *name;
    uint64_t given; /* bytes so far */
};

/* Appends `size` bytes to `out`, or fewer at the end. */
bool feed_append(struct feed *feed, struct buffer *out, size_t size, struct error *error);
void feed_free(struct feed *feed); /* accepts NULL */

/* Bytes `begin` to `end` of a file, which are added to `hasher` unless that is NULL. */
struct feed *feed_from_file(int fd, const char *name, uint64_t begin, uint64_t end,
                            struct hasher *hasher);

/* Reads bytes that the file is known to have had, so their absence is ESTALE. */
bool feed_read_exactly(int fd, const char *name, char *data, size_t size, uint64_t offset,
                       struct error *error);

/* Fails with ESTALE, saying what `happened` to the file. */
bool feed_stale(const char *name, const char *happened, struct error *error);
