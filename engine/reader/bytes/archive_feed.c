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

bool archive_feed_fail(const struct archive_feed *feed) {
    if (feed->input_failed)
        return false;

    const char *detail = archive_error_string(feed->archive);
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
