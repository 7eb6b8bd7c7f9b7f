/*
 * Digests of ranges of a live file. They are joined from those of fixed blocks, each hashed once
 * and then remembered, so that a range that has grown or moved costs only its two ends.
 */
#pragma once

#include "source/live/live_file.h"

/* `fd` is from live_file_open(). Equal bytes at equal offsets give equal digests, in any file. */
bool live_hash_range(const struct live_file *file, int fd, uint64_t begin, uint64_t end,
                     struct digest *digest, struct error *error);
