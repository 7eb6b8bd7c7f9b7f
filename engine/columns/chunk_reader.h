/* Opens stored chunks (chunk_format.h). It trusts none of their bytes. */
#pragma once

#include "base/blob.h"
#include "base/vector.h"
#include "columns/chunk.h"
#include "record/encoding.h"

/* Zeroed, it is ready. */
struct chunk_reader {
    struct chunk chunk;

    const struct blob *blob;
    struct arena arena;            /* the directory, and what is made of it */
    struct payload *payloads;      /* for each column */
    VECTOR(struct buffer) buffers; /* of loaded columns; kept from chunk to chunk */
    size_t used_buffers;
};

/* Whether encoded records go on with a chunk. */
static inline bool starts_with_chunk(struct slice bytes) {
    return bytes.size && bytes.data[0] == TAG_CHUNK;
}

/* The size of the chunk that the bytes start with, or 0 if they are too few to tell. */
uint64_t chunk_size(struct slice bytes);

/* Opens the chunk at *offset, and moves that past it. The chunk and its values last until the next
 * call, and borrow the blob. */
struct chunk *chunk_reader_open(struct chunk_reader *reader, const struct blob *blob,
                                uint64_t *offset, struct error *error);

void chunk_reader_release(struct chunk_reader *reader);
