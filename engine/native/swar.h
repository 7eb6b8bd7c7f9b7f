/* Text, eight bytes at a time. These may read up to that many past the end of what they are given.
 */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"

enum {
    WORD_BYTES = sizeof(uint64_t)
};

static const uint64_t EACH_BYTE = 0x0101010101010101;
static const uint64_t HIGH_BITS = 0x8080808080808080;

/* Eight bytes, the first in the lowest bits. */
static inline uint64_t word_at(const char *text) {
    uint64_t word;

    memcpy(&word, text, sizeof word);
    return le64toh(word);
}

/* The same with only the first `size` kept, which must be fewer than eight. */
static inline uint64_t word_start(const char *text, size_t size) {
    return word_at(text) & ((UINT64_C(1) << 8 * size) - 1);
}

/* memcmp() == 0, without a call for short texts. */
static inline bool bytes_equal(const char *a, const char *b, size_t size) {
    if (size < WORD_BYTES)
        return word_start(a, size) == word_start(b, size);
    if (word_at(a) != word_at(b))
        return false;
    if (size <= (size_t)2 * WORD_BYTES)
        return word_at(a + size - WORD_BYTES) == word_at(b + size - WORD_BYTES);
    return memcmp(a, b, size) == 0;
}
