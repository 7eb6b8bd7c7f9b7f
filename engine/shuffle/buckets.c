#include "shuffle/buckets.h"

#include <stdlib.h>

enum {
    MOST_HELD = 8 << 20, /* more would make larger segments, but fall out of the cache */
    SHARE_OF_MEMORY = 4
};

void bucket_writer_init(struct bucket_writer *writer, struct output *output, size_t bucket_count,
                        uint64_t memory) {
    *writer = (struct bucket_writer){
        .file.output = output,
        .buckets = memory_new(bucket_count, sizeof *writer->buckets),
        .bucket_count = bucket_count,
        .limit = MIN(memory / SHARE_OF_MEMORY, MOST_HELD),
    };
}

static bool write_bucket(struct bucket_writer *writer, struct bucket *bucket, struct error *error) {
    struct slice bytes = buffer_slice(&bucket->bytes);
    uint32_t records = bucket->records;

    bucket->bytes.size = bucket->records = bucket->counted = 0;
    return shuffle_file_write_segment(&writer->file, (uint32_t)(bucket - writer->buckets), bytes,
                                      records, error);
}

static bool write_all(struct bucket_writer *writer, struct error *error) {
    size_t fair_capacity = 2 * writer->limit / writer->bucket_count;

    for (struct bucket *bucket = writer->buckets; bucket < writer->buckets + writer->bucket_count;
         bucket++) {
        if (bucket->records && !write_bucket(writer, bucket, error))
            return false;
        if (bucket->bytes.capacity > fair_capacity)
            buffer_release(&bucket->bytes);
    }
    writer->held = 0;
    return true;
}

bool bucket_writer_make_room(struct bucket_writer *writer, struct bucket *bucket,
                             struct error *error) {
    return writer->held < writer->limit ? write_bucket(writer, bucket, error)
                                        : write_all(writer, error);
}

bool bucket_writer_resume(struct bucket_writer *writer, const struct shuffle_file *earlier,
                          struct error *error) {
    struct span span =
        earlier ? shuffle_file_span(earlier, 0, writer->bucket_count) : (struct span){0};

    for (const struct segment *segment = span.segments; span.count--; segment++) {
        struct bucket *bucket = &writer->buckets[segment->bucket];

        bucket->records += segment->records - 1;
        if (!block_read(segment->blob, segment->block, &bucket->bytes, error) ||
            !bucket_writer_commit(writer, bucket, error))
            return false;
    }
    return true;
}

bool bucket_writer_finish(struct bucket_writer *writer, struct error *error) {
    return write_all(writer, error) && shuffle_file_write_end(&writer->file, error);
}

void bucket_writer_release(struct bucket_writer *writer) {
    for (size_t i = 0; i < writer->bucket_count; i++)
        if (writer->buckets[i].bytes.data)
            buffer_release(&writer->buckets[i].bytes);
    free(writer->buckets);
    shuffle_file_writer_release(&writer->file);
}
