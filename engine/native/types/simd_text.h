/* Searches and splits of text, 64 bytes at a time, with the best instructions that the CPU has. */
#pragma once

#include "base/swar.h"
#include "native/vm/lane_set.h"
#include "native/vm/runtime.h"

enum {
    LONGEST_SEARCHED_IN_LINE = 256
};

struct simd_text {
    /* The offset of the first occurrence, or -1. */
    int64_t (*find)(struct value text, struct value needle);

    /* One item of text.split(separator), or an IndexError. */
    struct value (*field)(struct value text, char separator, size_t index);
    size_t (*count_fields)(struct value text, char separator);
    size_t (*fields)(struct value text, char separator, struct value *out);

    /* The same for text.split(), knowing only ASCII's spaces. */
    struct value (*word)(struct value text, size_t index);
    size_t (*count_words)(struct value text);
    size_t (*words)(struct value text, struct value *out);

    /* out[lane] = splits[lane][index] where that is a lazy split's item. Gives the other lanes. */
    lane_set (*items)(const struct value *splits, lane_set lanes, size_t index, struct value *out);
};

/* Chosen as the program loads. */
extern struct simd_text simd_text;

/* simd_text.find(), without a call for one byte in a short text. */
static inline int64_t simd_find(struct value text, struct value needle) {
    if (needle.size != 1 || text.size > LONGEST_SEARCHED_IN_LINE)
        return simd_text.find(text, needle);

    size_t found = find_byte(text.text, text.size, *needle.text);
    return found < text.size ? (int64_t)found : -1;
}
