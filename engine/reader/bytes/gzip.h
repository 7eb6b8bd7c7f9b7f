/* Decompressing gzip, with ISA-L. */
#pragma once

#include "reader/bytes/byte_stream.h"

/* Any number of members, which zeros alone may follow. */
/* zlib's format differs only in what surrounds the data. */
struct byte_stream *gzip_stream(struct byte_stream *input, bool is_zlib);
