/* Turning another encoding into UTF-8, by Python's codecs. */
#pragma once

#include "reader/bytes/byte_stream.h"
#include "reader/source_options.h"

/* The input itself, if the options need no decoder. What does not decode comes out as a byte that
 * is invalid in UTF-8. Borrows the options. */
struct byte_stream *decoder_stream_for(struct byte_stream *input,
                                       const struct source_options *options);

/* The same for a short text, in place. */
bool decoder_convert(struct buffer *text, const char *encoding, struct error *error);
