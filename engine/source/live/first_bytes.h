/* The starts of a live source's files, by which a script tells their formats. */
#pragma once

#include "source/source.h"

/* The reply to MESSAGE_FIRST_BYTES, whose fields after the source's id are `in`. */
bool source_put_first_bytes(struct source *source, struct wire *in, struct buffer *out,
                            struct error *error);
