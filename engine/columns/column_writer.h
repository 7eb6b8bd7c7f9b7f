/*
 * Writes records as chunks (chunk.h). Chunks stand alone, so outputs may be joined or cut between
 * any two. The same records, flushed at the same places, give the same bytes.
 */
#pragma once

#include "record/stream.h"

struct column_writer;

struct column_writer *column_writer_new(bool keeps_origins);
void column_writer_free(struct column_writer *writer); /* accepts NULL */

/* Appends to `out` each chunk that the batch fills. After a failure it can only be freed. */
bool column_writer_add(struct column_writer *writer, const struct batch *batch, struct buffer *out,
                       struct error *error);

/* Appends the records that it still holds. */
void column_writer_flush(struct column_writer *writer, struct buffer *out);

/* Whether nothing could tell the records so far from those that will be read back. */
bool column_writer_is_exact(const struct column_writer *writer);
