#include "columns/column_writer.h"

#include "base/wire.h"
#include "columns/chunk_format.h"
#include "columns/column_encoder.h"
#include "record/aliases.h"
#include "record/codec.h"

enum {
    USUAL_ROWS = (1 << 16) - BUILDER_BATCH, /* so that a column's codes mostly fit two bytes */
    MOST_BYTES = 16 << 20,
    TRIAL_ROWS = 8 * BUILDER_BATCH /* after which a column may change its model */
};

struct column_writer {
    struct column_builder *root, *origins;
    struct building building;
    struct buffer directory, payloads;
};

struct column_writer *column_writer_new(bool keeps_origins) {
    struct column_writer *writer = NEW(struct column_writer);

    writer->root = column_builder_new(0);
    writer->origins = keeps_origins ? column_builder_new(CHUNK_MOST_DEPTH) : NULL;
    return writer;
}

void column_writer_free(struct column_writer *writer) {
    if (!writer)
        return;

    column_builder_free(writer->root);
    if (writer->origins)
        column_builder_free(writer->origins);
    arena_release(&writer->building.arena);
    buffer_release(&writer->building.encoded);
    buffer_release(&writer->directory);
    buffer_release(&writer->payloads);
    free(writer);
}

static void put_chunk(struct column_writer *writer, struct buffer *out) {
    VECTOR(struct column_builder *) columns = {0};
    struct buffer *directory = &writer->directory, *payloads = &writer->payloads;

    vector_push(&columns, writer->root);
    if (writer->origins)
        vector_push(&columns, writer->origins);
    for (size_t i = 0; i < columns.count; i++)
        vector_each (field, &columns.items[i]->fields)
            vector_push(&columns, *field);

    directory->size = payloads->size = 0;
    wire_put_number(directory, writer->root->cells.count);
    wire_put_number(directory, columns.count);
    wire_put_number(directory, writer->origins != NULL);
    vector_each (column, &columns)
        column_encode(*column, directory, payloads);
    vector_release(&columns);

    struct chunk_head head = {.tag = TAG_CHUNK,
                              .directory_size = (uint32_t)directory->size,
                              .payload_size = payloads->size,
                              .directory_digest = digest_of(buffer_slice(directory))};
    buffer_append(out, &head, sizeof head);
    buffer_append(out, directory->data, directory->size);
    buffer_append(out, payloads->data, payloads->size);
}

static void end_chunk(struct column_writer *writer, bool start_afresh, struct buffer *out) {
    if (writer->root->cells.count)
        put_chunk(writer, out);
    column_builder_clear(writer->root, start_afresh);
    if (writer->origins)
        column_builder_clear(writer->origins, true);
    writer->building.bytes = 0;
}

/* Its fields have an object in common, which columns would part. */
static bool keep_whole(struct column_writer *writer, size_t row) {
    struct building *building = &writer->building;
    struct value *whole = arena_allocate(&building->arena, sizeof *whole);
    struct buffer *encoded = &building->encoded;

    encoded->size = 0;
    if (!codec_encode(writer->root->batch[row], encoded, building->error))
        return false;

    struct slice pickle = {arena_copy(&building->arena, encoded->data, encoded->size),
                           encoded->size};
    writer->root->batch[row] = whole;
    return codec_decode(&pickle, &building->arena, whole);
}

static bool add_some(struct column_writer *writer, const struct batch *batch, size_t first,
                     size_t count) {
    struct value origins[BUILDER_BATCH];

    for (size_t i = 0; i < count; i++) {
        writer->root->batch[i] = &batch->records[first + i];
        if (UNLIKELY(aliases_within(batch->records[first + i])) && !keep_whole(writer, i))
            return false;
    }
    for (size_t i = 0; writer->origins && i < count; i++) {
        origins[i] = value_int((int64_t)batch_origin(batch, first + i));
        writer->origins->batch[i] = &origins[i];
    }

    bool added =
        column_builder_add(writer->root, count, &writer->building) &&
        (!writer->origins || column_builder_add(writer->origins, count, &writer->building));
    arena_reset(&writer->building.arena);
    return added;
}

/* Encoding each alone finds the record at fault. */
static bool blame(const struct batch *batch, size_t first, struct buffer *scratch,
                  struct error *error) {
    for (size_t i = first; i < batch->count; i++) {
        scratch->size = 0;
        if (!codec_encode(&batch->records[i], scratch, error)) {
            error->origin = batch_origin(batch, i);
            break;
        }
    }
    return false;
}

/* The next count of rows at which the chunk is weighed: often at first, as records may be huge. */
static size_t next_weighing(size_t rows) {
    size_t next = rows < BUILDER_BATCH ? 1 : rows - rows % BUILDER_BATCH + BUILDER_BATCH;

    while (next <= rows)
        next *= 2;
    return next;
}

bool column_writer_add(struct column_writer *writer, const struct batch *batch, struct buffer *out,
                       struct error *error) {
    writer->building.error = error;
    for (size_t first = 0, count; first < batch->count; first += count) {
        size_t weighing = next_weighing(writer->root->cells.count);

        count = MIN(batch->count - first, weighing - writer->root->cells.count);
        if (!add_some(writer, batch, first, count))
            return blame(batch, first, &writer->building.encoded, error);

        size_t rows = writer->root->cells.count;
        if (rows == weighing && (rows == USUAL_ROWS || writer->building.bytes > MOST_BYTES))
            end_chunk(writer, true, out);
        else if (rows == TRIAL_ROWS && column_builder_is_misled(writer->root))
            end_chunk(writer, false, out);
    }
    return true;
}

void column_writer_flush(struct column_writer *writer, struct buffer *out) {
    end_chunk(writer, true, out);
}

bool column_writer_is_exact(const struct column_writer *writer) {
    return !writer->building.is_inexact;
}
