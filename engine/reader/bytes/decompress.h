/* Decompressing any format but gzip, with libarchive. */
#pragma once

#include "reader/bytes/byte_stream.h"
#include "reader/bytes/compression.h"

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression);
