#include "reader/decompress.h"

#include <archive.h>
#include <stdlib.h>

struct decompressor {
    struct byte_stream stream;
    struct byte_stream *input;
    enum compression compression;
    struct archive *archive; /* NULL until the first read */
    struct buffer compressed;
    bool ended;
    bool input_failed;
    struct error *error; /* of the read in progress */
};

static la_ssize_t supply(struct archive *archive, void *context, const void **data) {
    struct decompressor *decompressor = context;

    (void)archive;
    decompressor->compressed.size = 0;
    if (!byte_stream_append(decompressor->input, &decompressor->compressed, BYTE_STREAM_BLOCK,
                            decompressor->error)) {
        decompressor->input_failed = true;
        return ARCHIVE_FATAL;
    }

    *data = decompressor->compressed.data;
    return (la_ssize_t)decompressor->compressed.size;
}

static bool damaged(const struct decompressor *decompressor, struct error *error) {
    if (decompressor->input_failed)
        return false;

    const char *detail = archive_error_string(decompressor->archive);
    error_format(error, EIO, "cannot decompress %s: the %s data is truncated or damaged",
                 decompressor->stream.name, compression_name(decompressor->compression));
    if (detail)
        error_append(error, " (%s)", detail);
    return false;
}

static bool start(struct decompressor *decompressor, struct error *error) {
    static int (*const enable[COMPRESSIONS])(struct archive *) = {
        [COMPRESSION_BZIP2] = archive_read_support_filter_bzip2,
        [COMPRESSION_XZ] = archive_read_support_filter_xz,
        [COMPRESSION_ZSTD] = archive_read_support_filter_zstd,
    };
    struct archive *archive = decompressor->archive = archive_read_new();
    struct archive_entry *entry;

    /* Anything less than ARCHIVE_OK means that it would run a program. */
    if (!archive || enable[decompressor->compression](archive) != ARCHIVE_OK)
        return error_set(error, EIO, "cannot decompress %s: this libarchive was built without %s",
                         decompressor->stream.name, compression_name(decompressor->compression));

    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, decompressor, NULL, supply, NULL) != ARCHIVE_OK ||
        archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
        return damaged(decompressor, error);

    int status = archive_read_next_header(archive, &entry);
    decompressor->ended = status == ARCHIVE_EOF;
    return status == ARCHIVE_OK || decompressor->ended || damaged(decompressor, error);
}

/* The bzip2 filter stops without complaint at bytes that start no stream. */
static bool check_all_used(struct decompressor *decompressor, struct error *error) {
    if (!byte_stream_append(decompressor->input, &decompressor->compressed, 1, error))
        return false;
    if ((uint64_t)archive_filter_bytes(decompressor->archive, -1) == decompressor->input->given)
        return true;
    return error_set(error, EIO, "cannot decompress %s: other bytes follow the %s data",
                     decompressor->stream.name, compression_name(decompressor->compression));
}

static bool read_decompressed(struct byte_stream *stream, char *data, size_t size, size_t *got,
                              struct error *error) {
    struct decompressor *decompressor = CONTAINER_OF(stream, struct decompressor, stream);

    decompressor->error = error;
    if (!decompressor->archive && !start(decompressor, error))
        return false;

    la_ssize_t result =
        decompressor->ended ? 0 : archive_read_data(decompressor->archive, data, size);
    if (result < 0)
        return damaged(decompressor, error);

    *got = (size_t)result;
    decompressor->ended = result == 0;
    return !decompressor->ended || check_all_used(decompressor, error);
}

static void free_decompressor(struct byte_stream *stream) {
    struct decompressor *decompressor = CONTAINER_OF(stream, struct decompressor, stream);

    archive_read_free(decompressor->archive);
    byte_stream_free(decompressor->input);
    buffer_release(&decompressor->compressed);
    free(decompressor);
}

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression) {
    struct decompressor *decompressor = NEW(struct decompressor);

    decompressor->stream =
        (struct byte_stream){read_decompressed, free_decompressor, input->name, 0};
    decompressor->input = input;
    decompressor->compression = compression;
    return &decompressor->stream;
}
