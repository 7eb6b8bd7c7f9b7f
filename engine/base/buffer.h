/* Bytes: a slice borrows them, a buffer owns them and grows. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

struct slice {
    const char *data;
    size_t size;
};

static inline struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice text, struct slice start) {
    return text.size >= start.size && slice_equal((struct slice){text.data, start.size}, start);
}

static inline struct slice slice_after(struct slice text, size_t skipped) {
    return (struct slice){text.data + skipped, text.size - skipped};
}

/* A NUL-terminated copy, for free(). */
char *slice_copy(struct slice slice);

/* Zeroed, a buffer is empty. MEMORY_PADDING bytes past its capacity may be read and written. */
struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_grow(struct buffer *buffer, size_t extra);
void buffer_release(struct buffer *buffer);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_format_size(struct buffer *buffer, size_t bytes); /* as in "1.5 MiB" */

/* Appends a user's text so that it stays on one line: control characters become \n, \x1b ... */
void buffer_append_escaped(struct buffer *buffer, struct slice text);

/* Makes room for `extra` bytes and says where they go. The caller adds what it used to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra) {
    if (UNLIKELY(!buffer->data || buffer->capacity - buffer->size < extra))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size) {
    char *end = buffer_reserve(buffer, size);

    if (size)
        memcpy(end, data, size);
    buffer->size += size;
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline struct slice buffer_slice(const struct buffer *buffer) {
    return (struct slice){buffer->data ? buffer->data : "", buffer->size};
}

/* The contents as a C string, valid until the buffer changes. */
static inline const char *buffer_string(struct buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}
