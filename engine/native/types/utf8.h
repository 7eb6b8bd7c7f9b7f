/* Walks text that is known to be valid UTF-8, with MEMORY_PADDING readable bytes after it. */
#pragma once

#include "base/swar.h"
#include "native/vm/runtime.h"

enum {
    ASCII_LIMIT = 0x80,
    UTF8_MOST_BYTES = 4,
    MOST_BASE = 36
};

static inline bool is_ascii_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool is_ascii_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

/* In any base. MOST_BASE if it is no digit. */
static inline int digit_value(char digit) {
    if (is_ascii_digit(digit))
        return digit - '0';
    return is_ascii_letter(digit) ? (digit | ('a' - 'A')) - 'a' + 10 : MOST_BASE;
}

/* A long text is not read if it is compared with itself. */
static inline bool utf8_equal(struct value a, struct value b) {
    return a.size == b.size &&
           ((a.size > 2 * WORD_BYTES && a.text == b.text) || bytes_equal(a.text, b.text, a.size));
}

/* The offset of the first byte from `start` on that is not ASCII, or else the size. */
static inline size_t utf8_skip_ascii(struct value text, size_t start) {
    for (size_t at = start; at < text.size; at += WORD_BYTES) {
        uint64_t high = word_at(text.text + at) & HIGH_BITS;

        if (high)
            return MIN(at + (size_t)__builtin_ctzll(high) / 8, text.size);
    }
    return text.size;
}

static inline bool utf8_is_ascii(struct value text) {
    return (text.flags & VALUE_ASCII) || utf8_skip_ascii(text, 0) == text.size;
}

static inline bool utf8_continues(char byte) {
    return (byte & 0xc0) == 0x80;
}

static inline size_t utf8_width(char first) {
    unsigned char byte = (unsigned char)first;

    return 1 + (size_t)(byte >= 0xc0) + (byte >= 0xe0) + (byte >= 0xf0);
}

/* Reads the character at *offset, and moves past it. */
static inline uint32_t utf8_take(const char *text, size_t *offset) {
    ASSERT(!utf8_continues(text[*offset]));

    size_t width = utf8_width(text[*offset]);
    uint32_t code = (unsigned char)text[(*offset)++];

    if (width > 1)
        code &= 0x7fU >> width;
    while (--width)
        code = code << 6 | (text[(*offset)++] & 0x3f);
    return code;
}

/* Where the character that ends at `offset` starts. */
static inline size_t utf8_previous(const char *text, size_t offset) {
    do
        offset--;
    while (utf8_continues(text[offset]));
    return offset;
}

static inline size_t utf8_put(uint32_t code, char *out) {
    if (code < ASCII_LIMIT) {
        *out = (char)code;
        return 1;
    }

    size_t width = 2 + (size_t)(code >= 0x800) + (code >= 0x10000);
    for (size_t i = width - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    *out = (char)(0xf00U >> width | code);
    return width;
}

static inline bool utf8_is_surrogate(uint32_t code) {
    return code >= 0xd800 && code <= 0xdfff;
}

/* str.isspace() */
static inline bool utf8_is_space(uint32_t code) {
    if (code < ASCII_LIMIT)
        return (code >= '\t' && code <= '\r') || (code >= 0x1c && code <= ' ');
    return code == 0x85 || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) ||
           code == 0x2028 || code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
}
