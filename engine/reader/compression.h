/* Telling compressed files by their first bytes. */
#pragma once

#include "base/buffer.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_BZIP2,
    COMPRESSION_XZ,
    COMPRESSION_ZSTD,
    COMPRESSIONS
};

enum compression compression_of(struct slice head);

/* What a file's suffix claims, which serves only to notice a damaged start. */
enum compression compression_claimed(const char *path);
const char *compression_name(enum compression compression);
