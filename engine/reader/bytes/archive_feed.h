/* Giving libarchive the bytes of a byte stream, and telling its failures from the stream's. */
#pragma once

#include <archive.h>

#include "reader/bytes/byte_stream.h"
#include "reader/bytes/compression.h"

struct archive_feed {
    struct archive *archive; /* NULL until its owner makes it */
    struct byte_stream *input;
    enum compression compression;
    struct buffer block;
    bool input_failed;
    struct error *error; /* set it before each call of libarchive */
};

/* libarchive's read callback, for a context that is the feed. */
la_ssize_t archive_feed_supply(struct archive *archive, void *context, const void **data);

/* Completes the feed's error after libarchive has failed, and returns false. */
bool archive_feed_fail(const struct archive_feed *feed);

/* Frees the archive and the input. */
void archive_feed_release(struct archive_feed *feed);
