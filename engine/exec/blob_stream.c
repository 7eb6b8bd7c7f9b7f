#include "exec/blob_stream.h"

#include "columns/chunk_reader.h"
#include "columns/chunk_records.h"
#include "record/codec.h"

enum {
    FIRST_PIECE = 256, /* since a chunk is not read through it */
    PIECE = 256 << 10
};

struct stored {
    struct stream stream;
    struct blobs blobs;
    size_t current;
    uint64_t offset; /* of the first byte in the current blob that has not been read */
    struct buffer piece;
    size_t piece_size; /* to read next */
    struct slice rest; /* the part of `piece` that has not been decoded */
    struct arena arena;

    bool gives_chunks;
    struct chunk_reader chunks;
    struct chunk_records records;
};

void blobs_release(struct blobs *blobs) {
    vector_each (blob, &blobs->list)
        blob_release(*blob);
    vector_release(&blobs->list);
}

/* Reads on. A record larger than the piece doubles it, so that decoding stays linear. */
static bool refill(struct stored *stored, const struct blob *blob, struct error *error) {
    size_t kept = stored->rest.size;
    size_t size = MIN(MAX(kept, stored->piece_size), blob_size(blob) - stored->offset);

    if (kept)
        memmove(stored->piece.data, stored->rest.data, kept);
    stored->piece.size = kept;
    if (!blob_read(blob, stored->offset, buffer_reserve(&stored->piece, size), size, error))
        return false;

    stored->piece.size += size;
    stored->rest = buffer_slice(&stored->piece);
    stored->offset += size;
    stored->piece_size = PIECE;

    /* Only a chunk has checksums. */
    return !blob->is_unchecked || starts_with_chunk(stored->rest) ||
           error_set(error, EIO, "a stored column is damaged");
}

static void decode_records(struct stored *stored, struct batch *batch) {
    arena_reset(&stored->arena);

    struct value *records = arena_allocate(&stored->arena, BATCH_RECORDS * sizeof *records);
    size_t count = 0;
    while (count < BATCH_RECORDS && codec_decode(&stored->rest, &stored->arena, &records[count]))
        count++;
    *batch = (struct batch){records, count};
}

static bool open_chunk(struct stored *stored, const struct blob *blob, struct batch *batch,
                       struct error *error) {
    stored->offset -= stored->rest.size;
    stored->rest.size = 0;
    stored->piece_size = FIRST_PIECE;

    struct chunk *chunk = chunk_reader_open(&stored->chunks, blob, &stored->offset, error);
    if (!chunk)
        return false;
    if (stored->gives_chunks)
        *batch = (struct batch){.count = chunk->rows, .chunk = chunk};
    stored->records.chunk = stored->gives_chunks ? NULL : chunk;
    stored->records.next_row = 0;
    return true;
}

/* Opens a chunk, reads more bytes, or goes on to the next blob. */
static bool advance(struct stored *stored, struct batch *batch, struct error *error) {
    const struct blob *blob = stored->blobs.list.items[stored->current];

    if (starts_with_chunk(stored->rest))
        return open_chunk(stored, blob, batch, error);
    if (stored->offset < blob_size(blob))
        return refill(stored, blob, error);
    stored->current++;
    stored->offset = 0;
    return !stored->rest.size || error_set(error, EIO, "a stored partition is malformed");
}

static bool stored_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct stored *stored = CONTAINER_OF(stream, struct stored, stream);

    do {
        if (!chunk_records_next(&stored->records, batch, error))
            return false;
        if (!batch->count)
            decode_records(stored, batch);
        if (batch->count || stored->current == stored->blobs.list.count)
            return true;
        if (!advance(stored, batch, error))
            return false;
    } while (!batch->count);
    return true;
}

static void stored_demand(struct stream *stream, struct demand demand) {
    CONTAINER_OF(stream, struct stored, stream)->gives_chunks = demand.chunks;
}

static void stored_free(struct stream *stream) {
    struct stored *stored = CONTAINER_OF(stream, struct stored, stream);

    chunk_reader_release(&stored->chunks);
    arena_release(&stored->records.arena);
    arena_release(&stored->arena);
    buffer_release(&stored->piece);
    blobs_release(&stored->blobs);
    free(stored);
}

struct stream *blob_stream(struct blobs blobs) {
    struct stored *stored = NEW(struct stored);

    stored->stream = (struct stream){stored_next, stored_free, stored_demand};
    stored->blobs = blobs;
    stored->piece_size = FIRST_PIECE;
    return &stored->stream;
}
