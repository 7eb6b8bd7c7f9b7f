/* The records of a chunk, built a batch at a time, for whatever cannot read its columns. */
#pragma once

#include "columns/chunk.h"
#include "record/stream.h"

/* Zeroed, it has none. */
struct chunk_records {
    struct chunk *chunk;
    uint32_t next_row;
    struct arena arena;
};

/* The batch is empty after the last row. It has origins if the chunk has. */
bool chunk_records_next(struct chunk_records *records, struct batch *batch, struct error *error);
