/* Decompressing any format but gzip, with libarchive. */
#pragma once

#include "reader/byte_stream.h"
#include "reader/compression.h"

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression);
