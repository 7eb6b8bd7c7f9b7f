/* Finds the bytes that a format has to escape, eight at a time. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"

/* The offset of the first byte that is `one`, `other` or less than `below`; else the size. The text
 * must be padded. */
static inline size_t scan_special(struct slice text, uint8_t below, uint8_t one, uint8_t other) {
    const uint64_t ones = 0x0101010101010101, tops = 0x80 * ones;

    for (size_t at = 0; at < text.size; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, text.data + at, sizeof word);
        word = le64toh(word);

        /* A borrow can mark a byte wrongly, but only after one that is marked rightly. */
        uint64_t marks =
            (word - below * ones) | ((word ^ one * ones) - ones) | ((word ^ other * ones) - ones);
        marks &= ~word & tops;
        if (marks)
            return MIN(at + (size_t)__builtin_ctzll(marks) / 8, text.size);
    }
    return text.size;
}
