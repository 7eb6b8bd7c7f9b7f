/* Searches and splits of text, 64 bytes at a time, with the best instructions that the CPU has. */
#pragma once

#include "native/lane_set.h"
#include "native/runtime.h"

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
