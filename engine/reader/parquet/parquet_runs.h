/* Parquet's encoding of small numbers: runs of one number, and runs of packed bits. */
#pragma once

#include "reader/parquet/thrift.h"

struct runs {
    struct thrift in; /* MEMORY_PADDING must follow it */
    unsigned width;   /* in bits, up to 32 */

    uint64_t left; /* of the run in hand */
    uint32_t repeated;
    const char *packed; /* or NULL */
    uint64_t bit;
};

static inline struct runs runs_over(struct slice bytes, unsigned width) {
    return (struct runs){.in = {bytes, width > 32}, .width = width};
}

/* The same for bits that are packed with no header. */
static inline struct runs runs_over_bits(struct slice bytes) {
    return (struct runs){
        .in.rest = {"", 0}, .width = 1, .left = 8 * bytes.size, .packed = bytes.data};
}

/* False if there are not so many, or one is not below the limit. */
bool runs_take(struct runs *runs, uint32_t *numbers, size_t count, uint64_t limit);

/* Passes over the next numbers if they are one run of this number. */
bool runs_pass_all(struct runs *runs, uint32_t number, size_t count);
