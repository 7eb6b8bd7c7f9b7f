/*
 * A view of whole lines that slides over a feed, so that a parser never meets half of one:
 *
 *     | used | whole lines | the start of the next |
 *            ^ position    ^ limit                 ^ bytes.size
 *
 * A last line without an end is given one, and CRLF is never divided.
 */
#pragma once

#include "reader/byte_stream.h"

struct window {
    struct feed *feed;
    struct buffer bytes;
    size_t position, limit;
    uint64_t dropped; /* how much of the feed lies before `bytes` */
    bool marked;      /* a byte order mark may come next */
    bool ended;       /* nothing follows `limit` */
};

/* Takes the feed. If it is `marked`, a UTF-8 byte order mark at its start is passed over. */
void window_init(struct window *window, struct feed *feed, bool marked);
void window_release(struct window *window);

/*
 * Drops what is used and adds at least one line, unless the feed has ended. What was not used must
 * be less than a record's limit, and it at least doubles, so parsing it again costs linear time.
 */
bool window_extend(struct window *window, struct error *error);

/* Passes over `count` lines, or all that there are. */
bool window_skip_lines(struct window *window, uint64_t count, struct error *error);

/* The first byte from `from` on that is not ASCII, or else the limit. */
size_t window_ascii_end(const struct window *window, size_t from);

static inline struct slice window_rest(const struct window *window) {
    return (struct slice){window->bytes.data + window->position, window->limit - window->position};
}

/* Where `position` is in the feed. */
static inline uint64_t window_offset(const struct window *window) {
    return window->dropped + window->position;
}

/* The origin of a record is one more than its offset, since 0 stands for none. */
static inline uint64_t window_origin(const struct window *window) {
    return window_offset(window) + 1;
}
