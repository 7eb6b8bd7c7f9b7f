#include "reader/utf8_repair.h"

#include "reader/simd_lines.h"

static const char replacement[] = {'\xef', '\xbf', '\xbd'};

/*
 * Measures the character at the start of `text`, which is not ASCII. If it is invalid, the result
 * is the length of what one U+FFFD replaces: all that could still have begun a character.
 */
static inline size_t measure(const unsigned char *text, size_t size, bool *valid) {
    unsigned lead = text[0];
    size_t wanted = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;

    /* The second byte rules out overlong forms, surrogates, and what lies past U+10FFFF. */
    unsigned lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;

    *valid = false;
    if (lead < 0xc2 || lead > 0xf4 || size < 2 || text[1] < lowest || text[1] > highest)
        return 1;

    for (size_t i = 2; i < wanted; i++)
        if (i == size || (text[i] & 0xc0) != 0x80)
            return i;
    *valid = true;
    return wanted;
}

size_t utf8_valid_size(struct slice text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    size_t at = 0;

    while (at < text.size) {
        bool valid = true;
        size_t size = bytes[at] < 0x80 ? 1 + simd_ascii_size(text.data + at + 1, text.size - at - 1)
                                       : measure(bytes + at, text.size - at, &valid);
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
        size += measure((const unsigned char *)text.data + size, text.size - size, &valid);
        text = (struct slice){text.data + size, text.size - size};
    }
}

struct slice utf8_repair(struct slice text, struct arena *arena) {
    char *copy = arena_allocate(arena, repair(text, NULL));

    return (struct slice){copy, repair(text, copy)};
}
