/* bytes to and from text, hexadecimal, base 64 and integers. */
#pragma once

#include "native/vm/primitive.h"

/* What becomes of bytes that are not text, or characters that an encoding lacks. */
enum errors {
    ERRORS_STRICT,
    ERRORS_IGNORE,
    ERRORS_REPLACE
};

struct value bytes_decode_utf8(struct value bytes, enum errors errors, struct arena *arena);

/* The same contents, and so the UTF-8 of a str. */
static inline struct value bytes_of(struct value text) {
    return is_bail(text) ? text : value_bytes(value_slice(text));
}
