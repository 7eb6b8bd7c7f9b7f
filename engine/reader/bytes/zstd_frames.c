#include "reader/bytes/zstd_frames.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

struct zstd {
    struct byte_stream stream;
    struct byte_stream *input;
    ZSTD_DCtx *context;
    struct buffer packed;
    ZSTD_inBuffer unread;
    bool in_frame;
};

static bool fail(const struct zstd *zstd, size_t result, struct error *error) {
    const char *name = zstd->stream.name, *detail = ZSTD_getErrorName(result);

    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_dictionary_wrong:
        return error_set(error, EIO,
                         "cannot decompress %s: it needs a dictionary; unpack it with zstd -d -D",
                         name);
    case ZSTD_error_memory_allocation:
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(error, EIO, "cannot decompress %s: its window takes too much memory",
                         name);
    case ZSTD_error_prefix_unknown:
        return error_set(error, EDAMAGED, "cannot decompress %s: other bytes follow the zstd data",
                         name);
    default:
        return error_set(error, EDAMAGED, "cannot decompress %s: the zstd data is damaged (%s)",
                         name, detail);
    }
}

static bool read_zstd(struct byte_stream *stream, char *data, size_t size, size_t *got,
                      struct error *error) {
    struct zstd *zstd = CONTAINER_OF(stream, struct zstd, stream);
    ZSTD_outBuffer out = {.size = size};

    out.dst = data;
    if (!zstd->context)
        return error_set(error, EIO, "cannot decompress %s: there is no memory", stream->name);

    for (*got = 0; !*got; *got = out.pos) {
        if (zstd->unread.pos == zstd->unread.size) {
            zstd->packed.size = 0;
            if (!byte_stream_append(zstd->input, &zstd->packed, BYTE_STREAM_BLOCK, error))
                return false;
            zstd->unread = (ZSTD_inBuffer){zstd->packed.data, zstd->packed.size, 0};
        }
        if (!zstd->unread.size && !zstd->in_frame)
            break;

        size_t result = ZSTD_decompressStream(zstd->context, &out, &zstd->unread);
        if (ZSTD_isError(result))
            return fail(zstd, result, error);
        zstd->in_frame = result != 0;
        stream->truncated = zstd->in_frame && !zstd->unread.size && !out.pos;
        if (stream->truncated)
            return error_set(error, EDAMAGED, "cannot decompress %s: the zstd data is truncated",
                             stream->name);
    }
    return true;
}

static void free_zstd(struct byte_stream *stream) {
    struct zstd *zstd = CONTAINER_OF(stream, struct zstd, stream);

    ZSTD_freeDCtx(zstd->context);
    byte_stream_free(zstd->input);
    buffer_release(&zstd->packed);
    free(zstd);
}

struct byte_stream *zstd_stream(struct byte_stream *input) {
    struct zstd *zstd = NEW(struct zstd);

    zstd->stream = (struct byte_stream){.read = read_zstd, .free = free_zstd, .name = input->name};
    zstd->input = input;
    zstd->context = ZSTD_createDCtx();
    if (zstd->context)
        ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return &zstd->stream;
}
