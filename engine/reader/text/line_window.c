#include "reader/text/line_window.h"

#include <pthread.h>

#include "reader/error_location.h"
#include "reader/source_options.h"
#include "reader/text/simd_lines.h"

enum {
    LARGEST_SPARE = 4 * BYTE_STREAM_BLOCK,
    LINE_END_ROOM = 2
};

/* The buffer of the last window, whose pages are already mapped and cached. */
static struct buffer spare;
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

static void swap_with_spare(struct buffer *buffer) {
    pthread_mutex_lock(&spare_lock);
    struct buffer other = spare;
    spare = *buffer;
    pthread_mutex_unlock(&spare_lock);
    *buffer = other;
}

void line_window_init(struct line_window *window, struct byte_stream *stream, bool expects_bom) {
    *window = (struct line_window){.stream = stream, .expects_bom = expects_bom};
    swap_with_spare(&window->bytes);
    window->bytes.size = 0;
    buffer_reserve(&window->bytes, 0);
}

void line_window_release(struct line_window *window) {
    if (window->bytes.capacity <= LARGEST_SPARE)
        swap_with_spare(&window->bytes);
    buffer_release(&window->bytes);
    byte_stream_free(window->stream);
}

uint64_t line_window_lines_before(struct line_window *window, uint64_t origin) {
    for (; window->dropped + window->counted + 1 < origin; window->counted++) {
        char byte = window->bytes.data[window->counted];

        window->lines += byte == '\r' || (byte == '\n' && !window->after_cr);
        window->after_cr = byte == '\r';
    }
    return window->lines;
}

static void drop_used(struct line_window *window) {
    if (window->counts_lines)
        line_window_lines_before(window, line_window_origin(window));
    window->counted = 0;

    window->bytes.size -= window->position;
    memmove(window->bytes.data, window->bytes.data + window->position, window->bytes.size);
    window->dropped += window->position;
    window->limit -= window->position;
    window->position = 0;
}

static void skip_bom(struct line_window *window) {
    if (slice_starts_with(buffer_slice(&window->bytes), BYTE_ORDER_MARK)) {
        window->position = window->limit = BYTE_ORDER_MARK.size;
        drop_used(window);
    }
    window->expects_bom = false;
}

/* Moves the limit past the last line end from `from` on. A final CR may yet be followed by LF. */
static void find_limit(struct line_window *window, size_t from) {
    const char *text = window->bytes.data + from;
    size_t size = window->bytes.size - from;
    const char *newline = memrchr(text, '\n', size);
    const char *tail = newline ? newline + 1 : text;
    size_t tail_size = (size_t)(text + size - tail);
    const char *last = tail_size ? memrchr(tail, '\r', tail_size - 1) : NULL;

    if (last || newline)
        window->limit = (size_t)((last ? last : newline) + 1 - window->bytes.data);
}

static void finish(struct line_window *window) {
    struct buffer *bytes = &window->bytes;

    if (bytes->size && !simd_is_line_end(bytes->data[bytes->size - 1]))
        buffer_append_byte(bytes, '\n');
    window->limit = bytes->size;
    window->ended = true;
}

static bool fail_too_long(const struct line_window *window, struct error *error) {
    error_location_too_long(error);
    error->origin = line_window_origin(window);
    return false;
}

static bool read_more(struct line_window *window, struct error *error) {
    size_t before = window->bytes.size;
    size_t room = RECORD_MOST_BYTES + LINE_END_ROOM - before;
    size_t wanted = MIN(MAX(before, BYTE_STREAM_BLOCK), room);

    if (room && !byte_stream_append(window->stream, &window->bytes, wanted, error))
        return false;

    bool ended = window->bytes.size - before < wanted;
    if (window->expects_bom)
        skip_bom(window);

    if (ended)
        finish(window);
    else
        find_limit(window, MAX(window->limit, before ? before - 1 : 0));

    if (room && (window->bytes.size <= RECORD_MOST_BYTES ||
                 simd_line_size(window->bytes.data, window->bytes.size) <= RECORD_MOST_BYTES)) {
        buffer_string(&window->bytes); /* so that no LF seems to follow a final CR */
        return true;
    }
    return fail_too_long(window, error);
}

bool line_window_extend(struct line_window *window, struct error *error) {
    drop_used(window);

    for (size_t limit = window->limit; window->limit == limit && !window->ended;)
        if (!read_more(window, error))
            return false;
    return true;
}

bool line_window_extend_bytes(struct line_window *window, struct error *error) {
    drop_used(window);

    size_t before = window->bytes.size;
    if (before > RECORD_MOST_BYTES)
        return fail_too_long(window, error);

    size_t wanted = MAX(MIN(before, RECORD_MOST_BYTES - before), BYTE_STREAM_BLOCK);
    if (!byte_stream_append(window->stream, &window->bytes, wanted, error))
        return false;

    window->ended = window->bytes.size - before < wanted;
    if (window->expects_bom)
        skip_bom(window);
    window->limit = window->bytes.size;
    buffer_string(&window->bytes);
    return true;
}

bool line_window_skip_lines(struct line_window *window, uint64_t count, struct error *error) {
    for (; count; count--) {
        if (window->position == window->limit && !line_window_extend(window, error))
            return false;

        struct slice rest = line_window_rest(window);
        if (!rest.size)
            break;

        window->position += simd_ended_line_size(rest.data, rest.size);
    }
    return true;
}

size_t line_window_ascii_end(const struct line_window *window, size_t from) {
    return from + simd_ascii_size(window->bytes.data + from, window->limit - from);
}
