#include "reader/decompress.h"

#include <archive.h>
#include <stdlib.h>

struct unpacker {
    struct byte_stream stream;
    struct byte_stream *input;
    enum compression compression;
    struct archive *archive; /* NULL until the first read */
    struct buffer packed;
    bool ended;
    bool input_failed;
    struct error *error; /* of the read in progress */
};

static la_ssize_t supply(struct archive *archive, void *context, const void **data) {
    struct unpacker *unpacker = context;

    (void)archive;
    unpacker->packed.size = 0;
    if (!byte_stream_append(unpacker->input, &unpacker->packed, BYTE_STREAM_BLOCK,
                            unpacker->error)) {
        unpacker->input_failed = true;
        return ARCHIVE_FATAL;
    }

    *data = unpacker->packed.data;
    return (la_ssize_t)unpacker->packed.size;
}

static bool damaged(const struct unpacker *unpacker, struct error *error) {
    if (unpacker->input_failed)
        return false;

    const char *detail = archive_error_string(unpacker->archive);
    error_format(error, EIO, "cannot decompress %s: the %s data is truncated or damaged",
                 unpacker->stream.name, compression_name(unpacker->compression));
    if (detail)
        error_append(error, " (%s)", detail);
    return false;
}

static bool start(struct unpacker *unpacker, struct error *error) {
    static int (*const enable[COMPRESSIONS])(struct archive *) = {
        [COMPRESSION_BZIP2] = archive_read_support_filter_bzip2,
        [COMPRESSION_XZ] = archive_read_support_filter_xz,
        [COMPRESSION_ZSTD] = archive_read_support_filter_zstd,
    };
    struct archive *archive = unpacker->archive = archive_read_new();
    struct archive_entry *entry;

    /* Anything less than ARCHIVE_OK means that it would run a program. */
    if (!archive || enable[unpacker->compression](archive) != ARCHIVE_OK)
        return error_set(error, EIO, "cannot decompress %s: this libarchive was built without %s",
                         unpacker->stream.name, compression_name(unpacker->compression));

    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, unpacker, NULL, supply, NULL) != ARCHIVE_OK ||
        archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
        return damaged(unpacker, error);

    int status = archive_read_next_header(archive, &entry);
    unpacker->ended = status == ARCHIVE_EOF;
    return status == ARCHIVE_OK || unpacker->ended || damaged(unpacker, error);
}

/* The bzip2 filter stops without complaint at bytes that start no stream. */
static bool check_all_used(struct unpacker *unpacker, struct error *error) {
    if (!byte_stream_append(unpacker->input, &unpacker->packed, 1, error))
        return false;
    if ((uint64_t)archive_filter_bytes(unpacker->archive, -1) == unpacker->input->given)
        return true;
    return error_set(error, EIO, "cannot decompress %s: other bytes follow the %s data",
                     unpacker->stream.name, compression_name(unpacker->compression));
}

static bool read_unpacked(struct byte_stream *stream, char *data, size_t size, size_t *got,
                          struct error *error) {
    struct unpacker *unpacker = CONTAINER_OF(stream, struct unpacker, stream);

    unpacker->error = error;
    if (!unpacker->archive && !start(unpacker, error))
        return false;

    la_ssize_t result = unpacker->ended ? 0 : archive_read_data(unpacker->archive, data, size);
    if (result < 0)
        return damaged(unpacker, error);

    *got = (size_t)result;
    unpacker->ended = result == 0;
    return !unpacker->ended || check_all_used(unpacker, error);
}

static void free_unpacker(struct byte_stream *stream) {
    struct unpacker *unpacker = CONTAINER_OF(stream, struct unpacker, stream);

    archive_read_free(unpacker->archive);
    byte_stream_free(unpacker->input);
    buffer_release(&unpacker->packed);
    free(unpacker);
}

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression) {
    struct unpacker *unpacker = NEW(struct unpacker);

    unpacker->stream = (struct byte_stream){read_unpacked, free_unpacker, input->name, 0};
    unpacker->input = input;
    unpacker->compression = compression;
    return &unpacker->stream;
}
