/*
 * The bytes of a chunk, which may stand wherever an encoded record may:
 *
 *     | struct chunk_head | directory | each column's payload, in order |
 *
 * The directory is wire fields: rows, the number of columns, whether the second holds origins; then
 * the columns, the root first and each one's fields together, in the order of their parents:
 *
 *     coding, domain, odd count, width, base, scale, places, fields; the payload's size and digest
 *     its model, least and greatest values, encoded. A model of fields has a None for each
 *     for a dict: the bytes of each layout
 *
 * A payload is those of these that the column has, with the codes padded to eight bytes:
 *
 *     | table | codes | offsets of texts | offsets of odd values | texts | odd values |
 *
 * Numbers are in this machine's byte order, as in a cache entry.
 */
#pragma once

#include "base/digest.h"
#include "record/encoding.h"

struct chunk_head {
    uint8_t tag; /* TAG_CHUNK */
    uint8_t unused[3];
    uint32_t directory_size;
    uint64_t payload_size;
    struct digest directory_digest;
};

static inline size_t padded_size_of_codes(size_t rows, size_t width) {
    return (rows * width + 7) & ~(size_t)7;
}
