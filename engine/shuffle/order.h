/*
 * Python's `<` on sort keys. It differs in one way: a float NaN, which Python leaves wherever its
 * algorithm happens to drop it, comes after every other number.
 */
#pragma once

#include <endian.h>

#include "record/codec.h"
#include "shuffle/shuffle_file.h"

bool order_less(const struct value *a, const struct value *b, bool *less, struct error *error);

bool order_load_objects(struct value *key, struct arena *arena, struct error *error);

/*
 * Decodes a key from the front of `in`, only for comparing: its objects are loaded once and for
 * all, and its named tuples become plain.
 */
static inline bool order_decode(struct slice *in, struct arena *arena, struct value *key,
                                struct error *error) {
    if (!codec_decode(in, arena, key))
        return segment_damaged(error);
    return is_scalar(*key) || order_load_objects(key, arena, error);
}

static inline uint64_t order_word_of_int(int64_t integer) {
    return (uint64_t)integer ^ (uint64_t)INT64_MIN;
}

/* Words that compare as the floats do. */
static inline uint64_t order_word_of_float(double real) {
    uint64_t bits = (uint64_t)value_float(real + 0.0).integer; /* the sum drops the sign of -0.0 */
    uint64_t sign = (uint64_t)1 << 63;

    if (real != real)
        return UINT64_MAX;
    return bits & sign ? ~bits : bits | sign;
}

/* Up to eight bytes as a word that compares as they do, filled out with zeros. Reads all eight. */
static inline uint64_t order_word_of_text(const char *text, size_t size) {
    uint64_t word;

    memcpy(&word, text, sizeof word);
    return be64toh(word) & (size >= sizeof word ? UINT64_MAX : ~(UINT64_MAX >> 8 * size));
}

enum {
    TEXT_STEP = 7,
    TEXT_GOES_ON = 8
};

/* TEXT_STEP bytes and then the size, up to TEXT_GOES_ON: a tie tells if more must be read. */
static inline uint64_t order_word_of_step(const char *text, size_t size) {
    return order_word_of_text(text, MIN(size, TEXT_STEP)) | MIN(size, TEXT_GOES_ON);
}

/* Where two keys' prefixes have the same family and different bits, those give their order. */
struct prefix {
    unsigned __int128 bits;
    unsigned family;
};

void order_prefix(const struct value *key, bool descending, struct prefix *prefix);
