/*
 * A view of whole lines that slides over a byte stream, so that a parser never meets half of one:
 *
 *     | used | whole lines | the start of the next |
 *            ^ position    ^ limit                 ^ bytes.size
 *
 * A last line without an end is given one, and CRLF is never divided.
 */
#pragma once

#include "reader/bytes/byte_stream.h"

#define BYTE_ORDER_MARK ((struct slice){"\xef\xbb\xbf", 3})

struct line_window {
    struct byte_stream *stream;
    struct buffer bytes;
    size_t position, limit;
    uint64_t dropped; /* how much of the byte stream lies before `bytes` */
    bool expects_bom; /* a byte order mark may come next */
    bool ended;       /* nothing follows `limit` */

    bool counts_lines; /* set it before the first read, for line_window_lines_before() */
    bool after_cr;
    size_t counted;
    uint64_t lines;
};

/* Takes the byte stream. With `expects_bom`, a UTF-8 byte order mark at its start is passed over.
 */
void line_window_init(struct line_window *window, struct byte_stream *stream, bool expects_bom);
void line_window_release(struct line_window *window);

/*
 * Drops what is used and adds at least one line, unless the byte stream has ended. What was not
 * used must be less than a record's limit, and it at least doubles, so parsing it again costs
 * linear time.
 */
bool line_window_extend(struct line_window *window, struct error *error);

/* The same for records that are not lines: adds any bytes, and the limit is the last of them. */
bool line_window_extend_bytes(struct line_window *window, struct error *error);

/* The line ends in the byte stream before an origin that is in the window. Origins must ascend. */
uint64_t line_window_lines_before(struct line_window *window, uint64_t origin);

/* Passes over `count` lines, or all that there are. */
bool line_window_skip_lines(struct line_window *window, uint64_t count, struct error *error);

/* The first byte from `from` on that is NUL or not ASCII, or else the limit. */
size_t line_window_ascii_end(const struct line_window *window, size_t from);

static inline struct slice line_window_rest(const struct line_window *window) {
    return (struct slice){window->bytes.data + window->position, window->limit - window->position};
}

/* Where `position` is in the byte stream. */
static inline uint64_t line_window_offset(const struct line_window *window) {
    return window->dropped + window->position;
}

/* The origin of a record is one more than its offset, since 0 stands for none. */
static inline uint64_t line_window_origin(const struct line_window *window) {
    return line_window_offset(window) + 1;
}
