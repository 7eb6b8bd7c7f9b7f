/* Telling compressed files and archives by their first bytes. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_BZIP2,
    COMPRESSION_XZ,
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4,
    COMPRESSION_COMPRESS,
    COMPRESSION_ZLIB,
    COMPRESSION_LZMA,
    COMPRESSION_LZIP,
    COMPRESSION_SNAPPY,
    COMPRESSION_HADOOP, /* its blocks of Snappy or LZ4 */
    COMPRESSION_TAR,    /* this and the rest are archives, which hold files */
    COMPRESSION_ZIP,
    COMPRESSION_7Z,
    COMPRESSIONS
};

enum {
    COMPRESSION_HEAD = 512 /* the bytes that it takes to tell */
};

enum compression compression_of(struct slice head);

/* The size of the frame that it starts with, if zstd and LZ4 both pass over that; otherwise 0. */
uint64_t compression_skippable_size(struct slice head);

static inline bool compression_is_archive(enum compression compression) {
    return compression >= COMPRESSION_TAR;
}

/* What a file's suffix claims, which serves only to notice a damaged start. */
enum compression compression_claimed(const char *path);
const char *compression_name(enum compression compression);
