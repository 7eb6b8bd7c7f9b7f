#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALL_GROWTH = 2048 /* a small buffer triples, since each step costs more than the room */
};

char *slice_copy(struct slice slice) {
    char *copy = memory_new(slice.size + 1, 1);

    if (slice.size)
        memcpy(copy, slice.data, slice.size);
    return copy;
}

void buffer_grow(struct buffer *buffer, size_t extra) {
    buffer->capacity =
        MAX(buffer->size + extra,
            buffer->capacity + MAX(buffer->capacity / 2, MIN(2 * buffer->capacity, SMALL_GROWTH)));
    buffer->data = memory_resize(buffer->data, buffer->capacity + MEMORY_PADDING, 1);
}

void buffer_release(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, size), size + 1, format, arguments);
    va_end(arguments);
    buffer->size += size;
}

void buffer_append_escaped(struct buffer *buffer, struct slice text) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (byte == '\n' || byte == '\r' || byte == '\t')
            buffer_format(buffer, "\\%c", byte == '\n' ? 'n' : byte == '\r' ? 'r' : 't');
        else if (byte < ' ' || byte == 0x7f)
            buffer_format(buffer, "\\x%02x", byte);
        else
            buffer_append_byte(buffer, (char)byte);
    }
}

void buffer_format_size(struct buffer *buffer, size_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes / 1024;
    size_t unit = 0;

    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    if (bytes < 1024)
        buffer_format(buffer, "%zu bytes", bytes);
    else
        buffer_format(buffer, "%.1f %s", size, units[unit]);
}
