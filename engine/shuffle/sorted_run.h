/*
 * A run is records in order, in segments of bucket 0. Each is stored as
 *
 *     size of body | offset of key in body | body: the record, then the key unless it lies within
 *
 * with varints and the codec. So a key that is the record, or a part of it, takes no room.
 */
#pragma once

#include "base/varint.h"
#include "record/value.h"
#include "shuffle/shuffle_file.h"

enum {
    FULL_RUN_SEGMENT = 32 << 10 /* a merge holds one for each run */
};

struct run_entry {
    const char *body;
    uint32_t size, key_offset;
};

static inline struct slice run_entry_key(struct run_entry entry) {
    return (struct slice){entry.body + entry.key_offset, entry.size - entry.key_offset};
}

static inline bool run_entry_read(struct slice *in, struct run_entry *entry, struct error *error) {
    const char *at = in->data, *end = at + in->size;
    uint64_t size = varint_read(&at);
    uint64_t key_offset = varint_read(&at);

    if (UNLIKELY(at > end || size > (size_t)(end - at) || key_offset >= size))
        return segment_damaged(error);
    *entry = (struct run_entry){at, (uint32_t)size, (uint32_t)key_offset};
    *in = (struct slice){at + size, (size_t)(end - at) - size};
    return true;
}

/* Zeroed but for its shuffle file's output and the size of a segment, a writer is ready. */
struct run_writer {
    struct shuffle_file_writer file;
    size_t segment_size;
    struct buffer segment;
    uint32_t records; /* in that segment */
    size_t segments;  /* written so far */
};

/* Writes the segment that is being filled, if any. A run ends with this. */
bool run_writer_flush(struct run_writer *writer, struct error *error);
void run_writer_release(struct run_writer *writer);

static inline bool run_writer_add(struct run_writer *writer, struct run_entry entry,
                                  struct error *error) {
    char *at = buffer_reserve(&writer->segment, 2 * (size_t)VARINT_MOST_BYTES + entry.size);

    at = varint_write(varint_write(at, entry.size), entry.key_offset);
    memcpy(at, entry.body, entry.size);
    writer->segment.size = (size_t)(at - writer->segment.data) + entry.size;
    writer->records++;
    return writer->segment.size < writer->segment_size || run_writer_flush(writer, error);
}

/* A key with its encoding. Equal encodings tie, even where Python could not compare the keys. */
struct bound {
    struct value key;
    struct slice encoded;
};

/* Whether a run in that direction has passed the point between keys below a bound and the rest. */
bool bound_is_passed(const struct bound *bound, const struct bound *key, bool descending,
                     bool *passed, struct error *error);

/* A part of a run: its segments, less what precedes one bound in the first and follows one in the
 * last.
 */
struct run {
    struct span span;
    const struct bound *from, *until; /* either may be NULL */
};

/* Sets the error for bounds that a run passes in the wrong order, and returns false. */
static inline bool run_has_no_order(struct error *error) {
    return error_set(error, EIO,
                     "the sort's keys contradict each other, as sets and NaNs can: "
                     "use a key for which < is a total order");
}
