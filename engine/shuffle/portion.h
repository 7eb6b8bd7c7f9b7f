/*
 * Cuts a gather's buckets into portions that can be worked on one at a time. All of a key's entries
 * are in one portion, in input order. A portion fits in memory, and usually in the cache, unless it
 * is hot: one key alone, with more values than fit.
 */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

struct portion {
    const struct span *sides; /* NULL after the last portion */
    size_t side_count;
    const struct value *hot_key; /* as first seen; NULL unless the portion is hot */
};

struct portions;

struct portions *portions_new(const struct shuffle *shuffle, struct shuffle_file *const *sides,
                              size_t side_count);

/* A portion is valid until the next call. */
bool portions_next(struct portions *portions, struct portion *portion, struct error *error);
void portions_free(struct portions *portions);

/* Roughly the memory that it takes to work on a segment. */
static inline uint64_t segment_cost(const struct segment *segment) {
    enum {
        BYTES_PER_ENTRY = 96
    };

    return 2 * (uint64_t)segment->block.size + (uint64_t)segment->records * BYTES_PER_ENTRY;
}
