/* Decompressing zstd with its own library, since libarchive refuses the windows of --long. */
#pragma once

#include "reader/bytes/byte_stream.h"

struct byte_stream *zstd_stream(struct byte_stream *input);
