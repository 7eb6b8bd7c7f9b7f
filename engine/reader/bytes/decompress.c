#include "reader/bytes/decompress.h"

#include <stdlib.h>

#include "base/assertion.h"
#include "reader/bytes/archive_feed.h"
#include "reader/bytes/blocks.h"
#include "reader/bytes/gzip.h"
#include "reader/bytes/zstd_frames.h"

struct decompressor {
    struct byte_stream stream;
    struct archive_feed feed; /* has no archive until the first read */
    bool ended;
    uint64_t skipped; /* of the input, before what libarchive is given */
};

/* libarchive knows LZ4's skippable frames anywhere but at the start. */
static bool skip_leading_frames(struct decompressor *decompressor, struct error *error) {
    struct archive_feed *feed = &decompressor->feed;
    struct slice head;

    feed->input = byte_stream_peek(feed->input, COMPRESSION_HEAD, &head, error);
    if (!feed->input)
        return false;
    for (uint64_t size; (size = compression_skippable_size(head)) && size < head.size;) {
        decompressor->skipped += size;
        head = slice_after(head, size);
    }
    return byte_stream_append(feed->input, &feed->block, decompressor->skipped, error);
}

static bool start(struct decompressor *decompressor, struct error *error) {
    static int (*const enable[COMPRESSIONS])(struct archive *) = {
        [COMPRESSION_BZIP2] = archive_read_support_filter_bzip2,
        [COMPRESSION_XZ] = archive_read_support_filter_xz,
        [COMPRESSION_LZMA] = archive_read_support_filter_lzma,
        [COMPRESSION_LZIP] = archive_read_support_filter_lzip,
        [COMPRESSION_LZ4] = archive_read_support_filter_lz4,
        [COMPRESSION_COMPRESS] = archive_read_support_filter_compress,
    };
    struct archive_feed *feed = &decompressor->feed;
    struct archive *archive = feed->archive = archive_read_new();
    struct archive_entry *entry;

    /* Anything less than ARCHIVE_OK means that it would run a program. */
    if (!archive || enable[feed->compression](archive) != ARCHIVE_OK)
        return error_set(error, EIO, "cannot decompress %s: this libarchive was built without %s",
                         decompressor->stream.name, compression_name(feed->compression));

    if (feed->compression == COMPRESSION_LZ4 && !skip_leading_frames(decompressor, error)) {
        feed->input_failed = true;
        return false;
    }

    archive_read_support_format_empty(archive);
    archive_read_support_format_raw(archive);
    if (archive_read_open(archive, feed, NULL, archive_feed_supply, NULL) != ARCHIVE_OK ||
        archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
        return archive_feed_fail(feed);

    int status = archive_read_next_header(archive, &entry);
    decompressor->ended = status == ARCHIVE_EOF;
    return status == ARCHIVE_OK || decompressor->ended || archive_feed_fail(feed);
}

/* The bzip2 filter stops without complaint at bytes that start no stream. */
static bool check_all_used(struct decompressor *decompressor, struct error *error) {
    struct archive_feed *feed = &decompressor->feed;

    if (!byte_stream_append(feed->input, &feed->block, 1, error))
        return false;
    if (decompressor->skipped + (uint64_t)archive_filter_bytes(feed->archive, -1) ==
        feed->input->given)
        return true;
    return error_set(error, EDAMAGED, "cannot decompress %s: other bytes follow the %s data",
                     feed->input->name, compression_name(feed->compression));
}

static bool read_decompressed(struct byte_stream *stream, char *data, size_t size, size_t *got,
                              struct error *error) {
    struct decompressor *decompressor = CONTAINER_OF(stream, struct decompressor, stream);
    struct archive_feed *feed = &decompressor->feed;

    feed->error = error;
    bool started = feed->archive || start(decompressor, error);
    la_ssize_t result =
        !started || decompressor->ended ? 0 : archive_read_data(feed->archive, data, size);

    if (!started || result < 0) {
        stream->truncated = !feed->input_failed && !feed->block.size;
        return started && archive_feed_fail(feed);
    }

    *got = (size_t)result;
    decompressor->ended = result == 0;
    return !decompressor->ended || check_all_used(decompressor, error);
}

static void free_decompressor(struct byte_stream *stream) {
    struct decompressor *decompressor = CONTAINER_OF(stream, struct decompressor, stream);

    archive_feed_release(&decompressor->feed);
    free(decompressor);
}

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression) {
    ASSERT(compression && !compression_is_archive(compression));
    if (compression == COMPRESSION_GZIP || compression == COMPRESSION_ZLIB)
        return gzip_stream(input, compression == COMPRESSION_ZLIB);
    if (compression == COMPRESSION_ZSTD)
        return zstd_stream(input);
    if (compression == COMPRESSION_SNAPPY || compression == COMPRESSION_HADOOP)
        return blocks_stream(input, compression);

    struct decompressor *decompressor = NEW(struct decompressor);
    decompressor->stream = (struct byte_stream){
        .read = read_decompressed, .free = free_decompressor, .name = input->name};
    decompressor->feed = (struct archive_feed){.input = input, .compression = compression};
    return &decompressor->stream;
}
