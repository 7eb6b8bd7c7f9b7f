/* Decompressing bzip2, xz and zstd, with libarchive. */
#pragma once

#include "input/compression.h"
#include "input/feed.h"

struct feed *unpack_feed(struct feed *input, enum compression compression);
