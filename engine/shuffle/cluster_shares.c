#include "shuffle/cluster_shares.h"

#include "shuffle/buckets.h"

static struct span span_of(const struct shuffle *shuffle, const struct shuffle_file *file) {
    bool placed = shuffle->kind == SHUFFLE_PLACE || shuffle->kind == SHUFFLE_SPREAD;
    uint64_t buckets = placed ? shuffle->partitions : hash_bucket_count(shuffle);

    return shuffle_file_span(file, shuffle->partition * buckets / shuffle->partitions,
                             (shuffle->partition + 1) * buckets / shuffle->partitions);
}

static bool copy_span(struct span span, struct shuffle_file_writer *writer, struct error *error) {
    struct buffer bytes = {0};
    bool ok = true;

    for (const struct segment *segment = span.segments; ok && span.count--; segment++) {
        bytes.size = 0;
        ok = block_read(segment->blob, segment->block, &bytes, error) &&
             shuffle_file_write_segment(writer, segment->bucket, buffer_slice(&bytes),
                                        segment->records, error);
    }
    buffer_release(&bytes);
    return ok && shuffle_file_write_end(writer, error);
}

struct blob *cluster_share(const struct shuffle *shuffle, const struct shuffle_file *file,
                           struct error *error) {
    struct shuffle_file_writer writer = {.output = output_new(shuffle->scratch, shuffle->memory)};
    bool copied = copy_span(span_of(shuffle, file), &writer, error);

    shuffle_file_writer_release(&writer);
    if (copied)
        return output_finish(writer.output, error);
    output_free(writer.output);
    return NULL;
}
