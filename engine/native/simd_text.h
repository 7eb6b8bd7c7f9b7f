/* Searches and splits of text, 64 bytes at a time, with the best instructions that the CPU has. */
#pragma once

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
};

/* Chosen as the program loads. */
extern struct simd_text simd_text;
