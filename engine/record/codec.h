/* Values as bytes, for stored partitions, shuffles and spills. Equal input gives equal bytes. */
#pragma once

#include "record/stream.h"

/* Appends one value. Objects are unboxed or else pickled, and a group stays a group. */
bool codec_encode(const struct value *value, struct buffer *out, struct error *error);

/*
 * Reads one value from the front of `in`, which must be followed by MEMORY_PADDING readable bytes.
 * Text points into `in`. Returns false, with `in` unchanged, if it is malformed or cut short.
 */
bool codec_decode(struct slice *in, struct arena *arena, struct value *value);
