/*
 * One blob as a file:
 *
 *     | header: magic, format, key, sizes, checksum | metadata | the blob's bytes |
 */
#pragma once

#include "base/blob.h"

/* Raise this with any change to what the cache folder holds. It names the folder too. */
#define CACHE_FORMAT 1

/* Asked before each piece of a long write. It may wait, and ends the write by returning false. */
struct throttle {
    bool (*proceed)(struct throttle *throttle);
};

uint64_t disk_entry_file_size(const struct blob *blob);

/* `throttle` may be NULL. */
bool disk_entry_write(int fd, struct digest key, const struct blob *blob,
                      struct throttle *throttle);

/* Only the checksum of the whole file could verify the metadata, so this does not. */
bool disk_entry_read_meta(int fd, struct digest key, struct buffer *meta);

/*
 * Reads and verifies the whole file. Small contents go to the head; others of up to `allowance`
 * bytes go to memory, and the rest stay where they are, behind a duplicate of `fd`. NULL with errno
 * EBADMSG means that the file is damaged, or is not this key's.
 */
struct blob *disk_entry_read(int fd, struct digest key, uint64_t allowance);

/* As an allowance: contents that are not small stay where they are, unread and `is_unchecked`. */
#define DISK_ENTRY_UNCHECKED UINT64_MAX
