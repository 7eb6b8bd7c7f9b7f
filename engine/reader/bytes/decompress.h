/* Decompressing any format. What has no file of its own here is left to libarchive. */
#pragma once

#include "reader/bytes/byte_stream.h"
#include "reader/bytes/compression.h"

struct byte_stream *decompress_stream(struct byte_stream *input, enum compression compression);
