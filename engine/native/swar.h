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

/* The high bit of each byte that is less than `bound`, which is at most 128. */
static inline uint64_t bytes_below(uint64_t bytes, uint64_t bound) {
    return ~(((bytes & ~HIGH_BITS) + EACH_BYTE * (0x80 - bound)) | bytes) & HIGH_BITS;
}

/* The high bits of eight bytes, side by side. */
static inline uint64_t gather_high_bits(uint64_t high_bits) {
    return (high_bits >> 7) * UINT64_C(0x0102040810204080) >> 56;
}

/* The offset of the first such byte, or else the size. */
static inline size_t find_byte(const char *text, size_t size, char byte) {
    const char *found = memchr(text, byte, size);

    return found ? (size_t)(found - text) : size;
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
