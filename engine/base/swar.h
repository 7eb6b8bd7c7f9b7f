/* Text, many bytes at a time. These may read into the MEMORY_PADDING after what they are given. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    WORD_BYTES = sizeof(uint64_t),
    COPY_SLACK = 32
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

/* Sixteen bytes, which compile to one vector where the processor has them. */
typedef unsigned char sixteen __attribute__((vector_size(16)));

static inline sixteen sixteen_at(const char *text) {
    sixteen bytes;

    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

/* A bit for each byte at which a comparison holds. */
static inline unsigned sixteen_mask(sixteen truths) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)truths);
#else
    const char *bytes = (const char *)&truths;

    return (unsigned)(gather_high_bits(word_at(bytes) & HIGH_BITS) |
                      gather_high_bits(word_at(bytes + WORD_BYTES) & HIGH_BITS) << WORD_BYTES);
#endif
}

/* The offset of the first such byte, or else the size. It is for texts too short to pay a call. */
static inline size_t find_byte(const char *text, size_t size, char byte) {
    for (size_t at = 0; at < size; at += sizeof(sixteen)) {
        unsigned found = sixteen_mask((sixteen)(sixteen_at(text + at) == (unsigned char)byte));

        if (found)
            return MIN(at + (size_t)__builtin_ctz(found), size);
    }
    return size;
}

/* mempcpy(), without a call for short texts. It may write COPY_SLACK bytes too many. */
static inline char *bytes_copy(char *to, const char *from, size_t size) {
    if (size > COPY_SLACK)
        return mempcpy(to, from, size);
    memmove(to, from, COPY_SLACK / 2);
    memmove(to + COPY_SLACK / 2, from + COPY_SLACK / 2, COPY_SLACK / 2);
    return to + size;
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

static inline bool bytes_are_ascii(const char *text, size_t size) {
    uint64_t seen = 0;
    size_t at = 0;

    for (; at + WORD_BYTES <= size; at += WORD_BYTES)
        seen |= word_at(text + at);
    return !((seen | word_start(text + at, size - at)) & HIGH_BITS);
}

/* The hash of two words. */
static inline uint64_t word_mix(uint64_t a, uint64_t b) {
    unsigned __int128 product =
        (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
