/* Turning another encoding into UTF-8, by Python's codecs. */
#pragma once

#include "reader/byte_stream.h"

/* What does not decode comes out as a byte that is invalid in UTF-8. Borrows `encoding`. */
struct byte_stream *decoder_stream(struct byte_stream *input, const char *encoding);

/* The same for a short text, in place. */
bool decoder_convert(struct buffer *text, const char *encoding, struct error *error);
