#include "shuffle/shuffle_file.h"

#include <stdlib.h>

enum {
    LISTED_BYTES = offsetof(struct piece, blob)
};

struct footer {
    uint64_t notes_size, piece_count;
};

struct directory {
    VECTOR(struct blob *) blobs;
    VECTOR(struct piece) pieces;
    size_t slot_count;
    size_t *starts; /* of each slot's pieces, and the end of the last */
    struct buffer notes;
};

bool directory_write_piece(struct directory_writer *writer, uint32_t slot, struct slice bytes,
                           uint32_t records, struct error *error) {
    struct piece piece = {.slot = slot, .records = records};

    if (bytes.size > INT32_MAX)
        return error_set(error, EIO, "a record of more than 2 GiB cannot be shuffled");
    if (!output_write_block(writer->output, bytes, &piece.block, error))
        return false;
    buffer_append(&writer->listing, &piece, LISTED_BYTES);
    return true;
}

bool directory_write_end(struct directory_writer *writer, struct error *error) {
    struct footer footer = {writer->notes.size, writer->listing.size / LISTED_BYTES};

    if (footer.piece_count == 0)
        return true;
    buffer_append(&writer->notes, writer->listing.data, writer->listing.size);
    buffer_append(&writer->notes, &footer, sizeof footer);
    return output_write_index(writer->output, buffer_slice(&writer->notes), error);
}

void directory_writer_release(struct directory_writer *writer) {
    buffer_release(&writer->notes);
    buffer_release(&writer->listing);
}

static bool add_blob(struct directory *directory, struct blob *blob, struct error *error) {
    struct footer footer;
    uint64_t size = blob_size(blob);

    if (size < sizeof footer)
        return size == 0 || piece_damaged(error);
    size -= sizeof footer;
    if (!blob_read(blob, size, &footer, sizeof footer, error))
        return false;
    if (footer.notes_size > size || footer.piece_count > (size - footer.notes_size) / LISTED_BYTES)
        return piece_damaged(error);

    /* The listing is read along with the notes, and left beyond their end. */
    size_t trailer_size = footer.notes_size + footer.piece_count * LISTED_BYTES;
    char *trailer = buffer_reserve(&directory->notes, trailer_size);
    if (!blob_read(blob, size - trailer_size, trailer, trailer_size, error))
        return false;
    directory->notes.size += footer.notes_size;

    vector_push(&directory->blobs, blob_retain(blob));
    for (size_t i = 0; i < footer.piece_count; i++) {
        struct piece piece = {.blob = blob};

        memcpy(&piece, trailer + footer.notes_size + i * LISTED_BYTES, LISTED_BYTES);
        if (piece.slot >= MOST_SLOTS)
            return piece_damaged(error);
        directory->slot_count = MAX(directory->slot_count, (size_t)piece.slot + 1);
        vector_push(&directory->pieces, piece);
    }
    return true;
}

static void sort_by_slot(struct directory *directory) {
    size_t *starts = memory_new(directory->slot_count + 2, sizeof *starts);
    struct piece *sorted = memory_resize(NULL, directory->pieces.count, sizeof *sorted);

    /* Counted two places on, each start has moved to its own place by the time that all are set. */
    vector_each (piece, &directory->pieces)
        starts[(size_t)piece->slot + 2]++;
    for (size_t slot = 2; slot <= directory->slot_count; slot++)
        starts[slot] += starts[slot - 1];
    vector_each (piece, &directory->pieces)
        sorted[starts[(size_t)piece->slot + 1]++] = *piece;

    free(directory->pieces.items);
    directory->pieces.items = sorted;
    directory->pieces.capacity = directory->pieces.count;
    directory->starts = starts;
}

struct directory *directory_new(struct blob *const *blobs, size_t count, struct error *error) {
    struct directory *directory = NEW(struct directory);

    for (size_t i = 0; i < count; i++) {
        if (!add_blob(directory, blobs[i], error)) {
            directory_free(directory);
            return NULL;
        }
    }
    sort_by_slot(directory);
    return directory;
}

struct directory *directory_of_spill(struct output *output, struct error *error) {
    struct blob *blob = output_finish(output, error);
    struct directory *directory = blob ? directory_new(&blob, 1, error) : NULL;

    blob_release(blob);
    return directory;
}

void directory_free(struct directory *directory) {
    if (!directory)
        return;

    vector_each (blob, &directory->blobs)
        blob_release(*blob);
    vector_release(&directory->blobs);
    vector_release(&directory->pieces);
    buffer_release(&directory->notes);
    free(directory->starts);
    free(directory);
}

struct span directory_span(const struct directory *directory, size_t first, size_t end) {
    size_t from = directory->starts[MIN(first, directory->slot_count)];
    size_t to = directory->starts[MIN(end, directory->slot_count)];

    return (struct span){directory->pieces.items + from, to - from};
}

struct slice directory_notes(const struct directory *directory) {
    return buffer_slice(&directory->notes);
}

bool span_load(struct span *span, size_t enough, struct buffer *out, struct error *error) {
    for (out->size = 0; span->count && out->size < enough; span->pieces++, span->count--)
        if (!block_read(span->pieces->blob, span->pieces->block, out, error))
            return false;
    return true;
}
