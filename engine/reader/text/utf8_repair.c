#include "reader/text/utf8_repair.h"

#include "base/utf8_measure.h"
#include "reader/text/simd_lines.h"

static const char replacement[] = {'\xef', '\xbf', '\xbd'};

size_t utf8_valid_size(struct slice text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t at = 0;

    while (at < text.size) {
        bool valid = true;
        size_t size = bytes[at] < 0x80 ? 1 + simd_ascii_size(text.data + at + 1, text.size - at - 1)
                                       : utf8_measure(bytes + at, text.size - at, &valid);
        if (!valid)
            break;
        at += size;
    }
    return at;
}

/* Returns the size of the repaired text, and writes it unless `out` is NULL. */
static size_t repair(struct slice text, char *out) {
    for (size_t written = 0;; written += sizeof replacement) {
        size_t size = utf8_valid_size(text);
        bool valid;

        if (out)
            memcpy(out + written, text.data, size);
        written += size;
        if (size == text.size)
            return written;

        if (out)
            memcpy(out + written, replacement, sizeof replacement);
        size += utf8_measure((const unsigned char *)text.data + size, text.size - size, &valid);
        text = (struct slice){text.data + size, text.size - size};
    }
}

struct slice utf8_repair(struct slice text, struct arena *arena) {
    char *copy = arena_allocate(arena, repair(text, NULL));

    return (struct slice){copy, repair(text, copy)};
}
