#include "exec/blob_stream.h"

#include "record/codec.h"

enum {
    PIECE = 256 << 10
};

struct stored {
    struct stream stream;
    struct blobs blobs;
    size_t current;
    uint64_t offset; /* of the first byte in the current blob that has not been read */
    struct buffer piece;
    struct slice rest; /* the part of `piece` that has not been decoded */
    struct arena arena;
};

void blobs_release(struct blobs *blobs) {
    vector_each (blob, &blobs->list)
        blob_release(*blob);
    vector_release(&blobs->list);
}

/* Reads on. A record larger than the piece doubles it, so that decoding stays linear. */
static bool refill(struct stored *stored, struct error *error) {
    struct blob *blob = stored->blobs.list.items[stored->current];
    size_t kept = stored->rest.size;
    size_t size = MIN(MAX(kept, PIECE), blob_size(blob) - stored->offset);

    if (kept)
        memmove(stored->piece.data, stored->rest.data, kept);
    stored->piece.size = kept;
    if (!blob_read(blob, stored->offset, buffer_reserve(&stored->piece, size), size, error))
        return false;

    stored->piece.size += size;
    stored->rest = buffer_slice(&stored->piece);
    stored->offset += size;
    if (stored->offset == blob_size(blob)) {
        stored->current++;
        stored->offset = 0;
    }
    return true;
}

static bool stored_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct stored *stored = CONTAINER_OF(stream, struct stored, stream);

    for (;;) {
        arena_reset(&stored->arena);

        struct value *records = arena_allocate(&stored->arena, BATCH_RECORDS * sizeof *records);
        size_t count = 0;
        while (count < BATCH_RECORDS &&
               codec_decode(&stored->rest, &stored->arena, &records[count]))
            count++;

        *batch = (struct batch){records, count, NULL};
        if (count)
            return true;
        if (stored->current == stored->blobs.list.count)
            return !stored->rest.size || error_set(error, EIO, "a stored partition is malformed");
        if (!refill(stored, error))
            return false;
    }
}

static void stored_free(struct stream *stream) {
    struct stored *stored = CONTAINER_OF(stream, struct stored, stream);

    arena_release(&stored->arena);
    buffer_release(&stored->piece);
    blobs_release(&stored->blobs);
    free(stored);
}

struct stream *blob_stream(struct blobs blobs) {
    struct stored *stored = NEW(struct stored);

    stored->stream = (struct stream){.next = stored_next, .free = stored_free};
    stored->blobs = blobs;
    return &stored->stream;
}
