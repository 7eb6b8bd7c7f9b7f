/*
 * What a scatter writes, and a spill too: pieces of whole records, each for one numbered slot.
 *
 *     | piece | piece | ... | notes | where each piece lies | size of notes:8 count of pieces:8 |
 *
 * Notes mean nothing here; a sort keeps its first keys in them. With no piece the blob is empty.
 */
#pragma once

#include "base/vector.h"
#include "work/output.h"

enum {
    MOST_SLOTS = 1 << 22
};

struct piece {
    struct block block;
    uint32_t slot, records;
    struct blob *blob; /* not stored */
};

/* Pieces in the order in which they are to be read. */
struct span {
    const struct piece *pieces;
    size_t count;
};

/* Zeroed but for its output, a writer is ready. */
struct directory_writer {
    struct output *output;
    struct buffer notes, listing;
};

bool directory_write_piece(struct directory_writer *writer, uint32_t slot, struct slice bytes,
                           uint32_t records, struct error *error);
bool directory_write_end(struct directory_writer *writer, struct error *error);
void directory_writer_release(struct directory_writer *writer);

/* The pieces of several blobs, which it retains: by slot, then by blob, then as written. */
struct directory;

struct directory *directory_new(struct blob *const *blobs, size_t count, struct error *error);
void directory_free(struct directory *directory); /* accepts NULL */

/* Reads back a spill whose end has been written, and frees the output. */
struct directory *directory_of_spill(struct output *output, struct error *error);

/* The pieces of the slots from `first` up to but without `end`. */
struct span directory_span(const struct directory *directory, size_t first, size_t end);

/* Every blob's notes, end to end, with MEMORY_PADDING after them. */
struct slice directory_notes(const struct directory *directory);

/* Takes pieces off a span and puts their bytes in `out`, until those are at least `enough`. */
bool span_load(struct span *span, size_t enough, struct buffer *out, struct error *error);

/* Sets the error for bytes that are not what a scatter writes, and returns false. */
static inline bool piece_damaged(struct error *error) {
    return error_set(error, EIO, "a shuffle's stored output is damaged");
}
