/* Estimating how much text a compressed file holds, without decompressing it. */
#pragma once

#include "source/splits/split_offsets.h"

/* The text in a compressed file's first `size` bytes. */
struct byte_stream *text_stream(const struct snapshot *file, int fd, uint64_t size);

struct text_size {
    uint64_t estimate;  /* 0 if the text cannot be cut into blocks */
    struct digest head; /* of its first SNAPSHOT_SAMPLE bytes */
};

/* Depends only on the file's bytes and the options. */
struct text_size text_size_find(struct live_store *store, const struct snapshot *file,
                                const struct source_options *options);
