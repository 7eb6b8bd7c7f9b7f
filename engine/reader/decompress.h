/* Decompressing bzip2, xz and zstd, with libarchive. */
#pragma once

#include "reader/byte_stream.h"
#include "reader/compression.h"

struct feed *unpack_feed(struct feed *input, enum compression compression);
