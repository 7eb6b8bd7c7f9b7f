/*
 * What a scatter writes, and a spill too: segments of whole records, each for one numbered bucket.
 *
 *     | segment | segment | ... | metadata | where each segment lies | size of metadata:8 count of
 * segments:8 |
 *
 * The metadata means nothing here; a sort keeps its first keys in it. With no segment the blob is
 * empty.
 */
#pragma once

#include "base/vector.h"
#include "work/output.h"

enum {
    MOST_BUCKETS = 1 << 22
};

struct segment {
    struct block block;
    uint32_t bucket, records;
    struct blob *blob; /* not stored */
};

/* Segments in the order in which they are to be read. */
struct span {
    const struct segment *segments;
    size_t count;
};

/* Zeroed but for its output, a writer is ready. */
struct shuffle_file_writer {
    struct output *output;
    struct buffer metadata, listing;
};

bool shuffle_file_write_segment(struct shuffle_file_writer *writer, uint32_t bucket,
                                struct slice bytes, uint32_t records, struct error *error);
bool shuffle_file_write_end(struct shuffle_file_writer *writer, struct error *error);
void shuffle_file_writer_release(struct shuffle_file_writer *writer);

/* The segments of several blobs, which it retains: by bucket, then by blob, then as written. */
struct shuffle_file;

struct shuffle_file *shuffle_file_new(struct blob *const *blobs, size_t count, struct error *error);
void shuffle_file_free(struct shuffle_file *file); /* accepts NULL */

/* Reads back a spill whose end has been written, and frees the output. */
struct shuffle_file *shuffle_file_of_spill(struct output *output, struct error *error);

/* The segments of the buckets from `first` up to but without `end`. */
struct span shuffle_file_span(const struct shuffle_file *file, size_t first, size_t end);

/* Every blob's metadata, end to end, with MEMORY_PADDING after them. */
struct slice shuffle_file_metadata(const struct shuffle_file *file);

/* Takes segments off a span and puts their bytes in `out`, until those are at least `enough`. */
bool span_load(struct span *span, size_t enough, struct buffer *out, struct error *error);

/* Sets the error for bytes that are not what a scatter writes, and returns false. */
static inline bool segment_damaged(struct error *error) {
    return error_set(error, EIO, "a shuffle's stored output is damaged");
}
