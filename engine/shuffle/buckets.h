/* Deals records into buckets, and writes them out as segments before they fill a share of memory.
 */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/shuffle_file.h"

enum {
    /* Keys go by their hash's top bits, however many partitions will share the buckets out. */
    HASH_BUCKET_BITS = 10,
    HASH_BUCKETS = 1 << HASH_BUCKET_BITS,
    FULL_SEGMENT = 64 << 10
};

/* One bucket keeps keys in the order first seen, and is enough where one gather reads everything.
 */
static inline size_t hash_bucket_count(const struct shuffle *shuffle) {
    return shuffle->local ? 1 : HASH_BUCKETS;
}

struct bucket {
    struct buffer bytes;
    uint32_t records;
    uint32_t counted; /* of its bytes, in the writer's `held` */
};

struct bucket_writer {
    struct shuffle_file_writer file;
    struct bucket *buckets;
    size_t bucket_count;
    size_t held, limit; /* bytes since all buckets were last written */
};

void bucket_writer_init(struct bucket_writer *writer, struct output *output, size_t bucket_count,
                        uint64_t memory);

/* Starts each bucket with its records in an earlier output, unless that is NULL. */
bool bucket_writer_resume(struct bucket_writer *writer, const struct shuffle_file *earlier,
                          struct error *error);
bool bucket_writer_finish(struct bucket_writer *writer, struct error *error);
void bucket_writer_release(struct bucket_writer *writer);

/* For a writer with hash_bucket_count() buckets. */
static inline struct bucket *bucket_of_hash(const struct bucket_writer *writer, uint64_t hash) {
    return &writer->buckets[(hash >> (64 - HASH_BUCKET_BITS)) & (writer->bucket_count - 1)];
}

bool bucket_writer_make_room(struct bucket_writer *writer, struct bucket *bucket,
                             struct error *error);

/* Call this after appending one record to a bucket's bytes. */
static inline bool bucket_writer_commit(struct bucket_writer *writer, struct bucket *bucket,
                                        struct error *error) {
    /* A thousand buckets are more streams than the processor follows by itself. */
    __builtin_prefetch(bucket->bytes.data + bucket->bytes.size + MEMORY_PADDING, 1);

    writer->held += bucket->bytes.size - bucket->counted;
    bucket->counted = (uint32_t)bucket->bytes.size;
    bucket->records++;
    return LIKELY(bucket->bytes.size < FULL_SEGMENT && writer->held < writer->limit) ||
           bucket_writer_make_room(writer, bucket, error);
}
