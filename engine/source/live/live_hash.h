/*
 * Digests of ranges of a live file, as hasher_new_by_spans() gives them. Each span is hashed once
 * and then remembered, so a range that has grown costs only its two ends.
 */
#pragma once

#include "source/live/live_file.h"

/* `fd` is from live_file_open(). Equal bytes at equal offsets give equal digests, in any file. */
bool live_hash_range(const struct live_file *file, int fd, uint64_t begin, uint64_t end,
                     struct digest *digest, struct error *error);

/* For a range that has proved to be other than it was. */
void live_hash_forget(const struct live_file *file, uint64_t begin, uint64_t end);
