/* Numbers to and from decimal text, exactly as Python has them, whatever the locale. */
#pragma once

#include "base/swar.h"

enum {
    NUMBER_ROOM = 32 /* bytes that `out` must have */
};

/* These write repr(), without a NUL, and return its size. */
size_t number_format_int(int64_t integer, char *out);
size_t number_format_float(double real, char *out);

/* |real| * 10**places, rounded half to even without error. False if that is out of easy reach. */
bool number_scale(double real, int64_t places, uint64_t *scaled);

/* round(real, places), on the same terms. */
bool number_round(double real, int64_t places, double *rounded);

/*
 * These read a sign and ASCII digits, and for a float a point and an exponent. False leaves the
 * verdict to Python, which also knows spaces, underscores, "inf" and larger integers.
 */
bool number_parse_int(struct slice text, int64_t *integer);
bool number_parse_float(struct slice text, double *real);

/*
 * The same for unsigned numbers of up to eight bytes, without a branch on their length. Eight bytes
 * must be readable. False leaves the verdict to the functions above.
 */
static inline bool number_parse_word(uint64_t bytes, size_t size, int64_t *integer) {
    if (size - 1 >= sizeof bytes)
        return false;

    uint64_t digits = (bytes ^ EACH_BYTE * '0') << 8 * (sizeof bytes - size);
    if (((digits + EACH_BYTE * (0x80 - 10)) | digits) & HIGH_BITS)
        return false;
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    *integer = (uint32_t)(digits * 10000 + (digits >> 32));
    return true;
}

static inline bool number_parse_short_int(struct slice text, int64_t *integer) {
    return number_parse_word(word_at(text.data), text.size, integer);
}

static inline bool number_parse_short_float(struct slice text, double *real) {
    static const double DIVISORS[WORD_BYTES] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    uint64_t bytes = word_at(text.data);
    uint64_t points = ((bytes ^ EACH_BYTE * '.') - EACH_BYTE) & ~bytes & HIGH_BITS;
    size_t point = points ? (size_t)__builtin_ctzll(points) / 8 : WORD_BYTES;
    size_t size = text.size;
    size_t places = 0;
    int64_t digits;

    if (point < size && size <= WORD_BYTES) {
        uint64_t before = (UINT64_C(1) << 8 * point) - 1;

        bytes = (bytes & before) | (bytes >> 8 & ~before);
        places = --size - point;
    }
    if (!number_parse_word(bytes, size, &digits))
        return false;
    *real = (double)digits / DIVISORS[places];
    return true;
}
