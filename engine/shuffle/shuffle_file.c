#include "shuffle/shuffle_file.h"

#include <stdlib.h>

enum {
    LISTED_BYTES = offsetof(struct segment, blob)
};

struct footer {
    uint64_t metadata_size, segment_count;
};

struct shuffle_file {
    VECTOR(struct blob *) blobs;
    VECTOR(struct segment) segments;
    size_t bucket_count;
    size_t *starts; /* of each bucket's segments, and the end of the last */
    struct buffer metadata;
};

bool shuffle_file_write_segment(struct shuffle_file_writer *writer, uint32_t bucket,
                                struct slice bytes, uint32_t records, struct error *error) {
    struct segment segment = {.bucket = bucket, .records = records};

    if (bytes.size > INT32_MAX)
        return error_set(error, EIO, "a record of more than 2 GiB cannot be shuffled");
    if (!output_write_block(writer->output, bytes, &segment.block, error))
        return false;
    buffer_append(&writer->listing, &segment, LISTED_BYTES);
    return true;
}

bool shuffle_file_write_end(struct shuffle_file_writer *writer, struct error *error) {
    struct footer footer = {writer->metadata.size, writer->listing.size / LISTED_BYTES};

    if (footer.segment_count == 0)
        return true;
    buffer_append(&writer->metadata, writer->listing.data, writer->listing.size);
    buffer_append(&writer->metadata, &footer, sizeof footer);
    return output_write_index(writer->output, buffer_slice(&writer->metadata), error);
}

void shuffle_file_writer_release(struct shuffle_file_writer *writer) {
    buffer_release(&writer->metadata);
    buffer_release(&writer->listing);
}

static bool add_blob(struct shuffle_file *file, struct blob *blob, struct error *error) {
    struct footer footer;
    uint64_t size = blob_size(blob);

    if (size < sizeof footer)
        return size == 0 || segment_damaged(error);
    size -= sizeof footer;
    if (!blob_read(blob, size, &footer, sizeof footer, error))
        return false;
    if (footer.metadata_size > size ||
        footer.segment_count > (size - footer.metadata_size) / LISTED_BYTES)
        return segment_damaged(error);

    /* The listing is read along with the metadata, and left beyond its end. */
    size_t trailer_size = footer.metadata_size + footer.segment_count * LISTED_BYTES;
    char *trailer = buffer_reserve(&file->metadata, trailer_size);
    if (!blob_read(blob, size - trailer_size, trailer, trailer_size, error))
        return false;
    file->metadata.size += footer.metadata_size;

    vector_push(&file->blobs, blob_retain(blob));
    for (size_t i = 0; i < footer.segment_count; i++) {
        struct segment segment = {.blob = blob};

        memcpy(&segment, trailer + footer.metadata_size + i * LISTED_BYTES, LISTED_BYTES);
        if (segment.bucket >= MOST_BUCKETS)
            return segment_damaged(error);
        file->bucket_count = MAX(file->bucket_count, (size_t)segment.bucket + 1);
        vector_push(&file->segments, segment);
    }
    return true;
}

static void sort_by_bucket(struct shuffle_file *file) {
    size_t *starts = memory_new(file->bucket_count + 2, sizeof *starts);
    struct segment *sorted = memory_resize(NULL, file->segments.count, sizeof *sorted);

    /* Counted two places on, each start has moved to its own place by the time that all are set. */
    vector_each (segment, &file->segments)
        starts[(size_t)segment->bucket + 2]++;
    for (size_t bucket = 2; bucket <= file->bucket_count; bucket++)
        starts[bucket] += starts[bucket - 1];
    vector_each (segment, &file->segments)
        sorted[starts[(size_t)segment->bucket + 1]++] = *segment;

    free(file->segments.items);
    file->segments.items = sorted;
    file->segments.capacity = file->segments.count;
    file->starts = starts;
}

struct shuffle_file *shuffle_file_new(struct blob *const *blobs, size_t count,
                                      struct error *error) {
    struct shuffle_file *file = NEW(struct shuffle_file);

    for (size_t i = 0; i < count; i++) {
        if (!add_blob(file, blobs[i], error)) {
            shuffle_file_free(file);
            return NULL;
        }
    }
    sort_by_bucket(file);
    return file;
}

struct shuffle_file *shuffle_file_of_spill(struct output *output, struct error *error) {
    struct blob *blob = output_finish(output, error);
    struct shuffle_file *file = blob ? shuffle_file_new(&blob, 1, error) : NULL;

    blob_release(blob);
    return file;
}

void shuffle_file_free(struct shuffle_file *file) {
    if (!file)
        return;

    vector_each (blob, &file->blobs)
        blob_release(*blob);
    vector_release(&file->blobs);
    vector_release(&file->segments);
    buffer_release(&file->metadata);
    free(file->starts);
    free(file);
}

struct span shuffle_file_span(const struct shuffle_file *file, size_t first, size_t end) {
    size_t from = file->starts[MIN(first, file->bucket_count)];
    size_t to = file->starts[MIN(end, file->bucket_count)];

    return (struct span){file->segments.items + from, to - from};
}

struct slice shuffle_file_metadata(const struct shuffle_file *file) {
    return buffer_slice(&file->metadata);
}

bool span_load(struct span *span, size_t enough, struct buffer *out, struct error *error) {
    for (out->size = 0; span->count && out->size < enough; span->segments++, span->count--)
        if (!block_read(span->segments->blob, span->segments->block, out, error))
            return false;
    return true;
}
