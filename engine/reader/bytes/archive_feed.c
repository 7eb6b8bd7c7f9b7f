#include "reader/bytes/archive_feed.h"

la_ssize_t archive_feed_supply(struct archive *archive, void *context, const void **data) {
    struct archive_feed *feed = context;

    (void)archive;
    feed->block.size = 0;
    if (!byte_stream_append(feed->input, &feed->block, BYTE_STREAM_BLOCK, feed->error)) {
        feed->input_failed = true;
        return ARCHIVE_FATAL;
    }

    *data = feed->block.data;
    return (la_ssize_t)feed->block.size;
}

/* libarchive gives these the same codes as it does damage. */
static bool is_beyond_libarchive(const char *detail) {
    static const char *const signs[] = {"unsupported",    "not supported", "encrypt",
                                        "passphrase",     "memory",        "codec",
                                        "invalid options"};

    for (size_t i = 0; detail && i < COUNT_OF(signs); i++)
        if (strcasestr(detail, signs[i]))
            return true;
    return false;
}

bool archive_feed_fail(const struct archive_feed *feed) {
    if (feed->input_failed)
        return false;

    const char *detail = archive_error_string(feed->archive);
    if (is_beyond_libarchive(detail))
        return error_set(feed->error, EIO, "cannot read this kind of %s: unpack %s first (%s)",
                         compression_name(feed->compression), feed->input->name, detail);

    error_format(feed->error, EDAMAGED, "cannot decompress %s: the %s data is truncated or damaged",
                 feed->input->name, compression_name(feed->compression));
    if (detail)
        error_append(feed->error, " (%s)", detail);
    return false;
}

void archive_feed_release(struct archive_feed *feed) {
    archive_read_free(feed->archive);
    byte_stream_free(feed->input);
    buffer_release(&feed->block);
}
