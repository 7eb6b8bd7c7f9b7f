/* Numbers in one to ten bytes: seven bits a byte, lowest first, the top bit set if more follow. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
    VARINT_MOST_BYTES = 10,
    VARINT_MORE = 0x80
};

/* Returns where the number ends. */
static inline char *varint_write(char *at, uint64_t number) {
    for (; number >= VARINT_MORE; number >>= 7)
        *at++ = (char)(number | VARINT_MORE);
    *at++ = (char)number;
    return at;
}

static inline void varint_append(struct buffer *out, uint64_t number) {
    out->size = (size_t)(varint_write(buffer_reserve(out, VARINT_MOST_BYTES), number) - out->data);
}

/* Moves past a number. It may run into a buffer's padding, so the caller checks where it ended. */
static inline uint64_t varint_read(const char **at) {
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = (uint8_t) * (*at)++;

        number |= (uint64_t)(byte & ~VARINT_MORE) << shift;
        if (LIKELY(byte < VARINT_MORE))
            break;
    }
    return number;
}

/* 0, -1, 1, -2 ... become 0, 1, 2, 3 ..., so that small negative numbers are short too. */
static inline uint64_t zigzag_encode(int64_t number) {
    return ((uint64_t)number << 1) ^ (uint64_t)(number >> 63);
}

static inline int64_t zigzag_decode(uint64_t number) {
    return (int64_t)(number >> 1) ^ -(int64_t)(number & 1);
}
