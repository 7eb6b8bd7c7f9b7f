/* Values as bytes, for stored partitions, shuffles and spills. Equal input gives equal bytes. */
#pragma once

#include "record/encoding.h"
#include "record/stream.h"

/* Appends one value. Objects are unboxed or else pickled, and a group stays a group. */
bool codec_encode(const struct value *value, struct buffer *out, struct error *error);

/* Appends these values as one group. */
bool codec_encode_group(const struct value *values, size_t count, struct buffer *out,
                        struct error *error);

/*
 * The same bytes, in an arena, for the commonest keys: a date, or a short tuple of dates, ints and
 * short ASCII strs. For any other value it gives none.
 */
struct slice codec_encode_flat(const struct value *value, struct arena *arena);

bool codec_decode_any(struct slice *in, struct arena *arena, struct value *value);

/*
 * Reads one value from the front of `in`, which must be followed by MEMORY_PADDING readable bytes.
 * Text points into `in`. Returns false, with `in` unchanged, if it is malformed or cut short.
 */
static inline bool codec_decode(struct slice *in, struct arena *arena, struct value *value) {
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it loses track of sizes */
    size_t size = in->size ? (size_t)(unsigned char)*in->data - TAG_SHORT_ASCII : SIZE_MAX;

    if (size >= in->size)
        return codec_decode_any(in, arena, value);
    *value = value_str(in->data + 1, size, VALUE_ASCII);
    *in = slice_after(*in, 1 + size);
    return true;
}
