/*
 * Any bytes either open as a chunk whose records are sound, or are refused. The input is tried as
 * it is, and as encoded records that are written as a chunk, read back, and then damaged.
 */
#include <assert.h>

#include "../without_python.h"
#include "base/swar.h"
#include "base/wire.h"
#include "columns/chunk_format.h"
#include "columns/chunk_reader.h"
#include "columns/chunk_records.h"
#include "columns/column_writer.h"
#include "record/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool needs_python(struct value value, unsigned depth) {
    bool needs =
        depth >= VALUE_MOST_DEPTH / 2 || value.kind == VALUE_INSTANCE || value.kind == VALUE_GROUP;

    assert(value.kind < VALUE_PRIVATE);
    for (size_t i = 0; i < item_count(value); i++)
        needs |= needs_python(value.items[i], depth + 1);
    return needs;
}

/* The codec takes its writer's word that a text is ASCII, and that a dict's keys differ. */
static bool is_genuine(struct value value) {
    bool genuine = value.kind != VALUE_STR || !(value.flags & VALUE_ASCII) ||
                   bytes_are_ascii(value.text, value.size);

    for (size_t i = 0; i < item_count(value); i++)
        genuine &= is_genuine(value.items[i]);
    for (size_t i = 0; value.kind == VALUE_DICT && i < value.size; i++)
        for (const struct value *key = &value.items[2 * i], *other = value.items; other < key;
             other += 2)
            genuine &= key->kind != VALUE_STR || other->kind != VALUE_STR ||
                       !slice_equal(value_slice(*key), value_slice(*other));
    return genuine;
}

/* Appends every record of the blob, encoded. False if it is refused. */
static bool read_back(const struct blob *blob, struct buffer *out) {
    struct chunk_reader reader = {0};
    struct chunk_records records = {0};
    struct error error;
    bool ok = true;

    for (uint64_t offset = 0; ok && offset < blob_size(blob);) {
        records.chunk = chunk_reader_open(&reader, blob, &offset, &error);
        records.next_row = 0;
        ok = records.chunk;
        for (struct batch batch; ok && records.next_row < 4 * BATCH_RECORDS &&
                                 (ok = chunk_records_next(&records, &batch, &error)) &&
                                 batch.count;)
            for (size_t i = 0; i < batch.count; i++)
                assert(needs_python(batch.records[i], 0) ||
                       codec_encode(&batch.records[i], out, &error));
    }
    arena_release(&records.arena);
    chunk_reader_release(&reader);
    return ok;
}

/* Makes the first chunk's checksums right again, so that damage gets past them. */
static void forge_digests(struct buffer *bytes) {
    struct chunk_head head;

    if (bytes->size < sizeof head || chunk_size(buffer_slice(bytes)) > bytes->size)
        return;
    memcpy(&head, bytes->data, sizeof head);

    struct slice directory = {bytes->data + sizeof head, head.directory_size};
    struct slice payloads = {directory.data + directory.size, head.payload_size};
    uint64_t number = 0;
    bool follows_numbers = false;

    /* A digest is the first field of bytes after a payload's size. */
    for (struct wire in = wire_over(directory); wire_has_more(&in);) {
        if (in.rest.data[0] == 'n') {
            number = wire_number(&in);
            follows_numbers = true;
            continue;
        }

        struct slice field = wire_bytes(&in);
        if (follows_numbers && field.size == sizeof(struct digest) && number <= payloads.size) {
            struct digest digest = digest_of((struct slice){payloads.data, number});

            memcpy(bytes->data + (field.data - bytes->data), &digest, sizeof digest);
            payloads = slice_after(payloads, number);
        }
        follows_numbers = false;
    }
    head.directory_digest = digest_of(directory);
    memcpy(bytes->data, &head, sizeof head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct blob *given = blob_new(), *written = blob_new();
    struct column_writer *writer = column_writer_new(true);
    struct buffer expected = {0}, found = {0};
    struct arena arena = {0};
    struct error error;
    struct value value;

    buffer_append(&given->head, data, size);

    struct slice rest = buffer_slice(&given->head);
    for (size_t count = 0; count < BATCH_RECORDS && codec_decode(&rest, &arena, &value) &&
                           !needs_python(value, 0) && is_genuine(value);
         count++) {
        assert(column_writer_add(writer, &(struct batch){&value, 1}, &written->head, &error));
        assert(codec_encode(&value, &expected, &error));
    }
    column_writer_flush(writer, &written->head);
    assert(read_back(written, &found));
    assert(slice_equal(buffer_slice(&found), buffer_slice(&expected)));

    for (size_t i = 0; written->head.size && i + 2 < rest.size; i += 3)
        written->head.data[(uint16_t)word_at(rest.data + i) % written->head.size] =
            rest.data[i + 2];
    forge_digests(&written->head);
    read_back(written, &found);
    forge_digests(&given->head);
    read_back(given, &found);

    buffer_release(&expected);
    buffer_release(&found);
    arena_release(&arena);
    column_writer_free(writer);
    blob_release(written);
    blob_release(given);
    return 0;
}
