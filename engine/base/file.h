/* Whole reads and writes. All return false or -1 with errno set, for the caller to name the file.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Reads `size` bytes, or fewer at the end of the file, and returns how many. */
ssize_t file_read_at(int fd, void *data, size_t size, uint64_t offset);
bool file_write_at(int fd, const void *data, size_t size, uint64_t offset);
bool file_write(int fd, struct slice bytes); /* where it stands, so to a pipe too */

/* Writes a range of one file to the start of another. */
bool file_copy(int from, uint64_t offset, uint64_t size, int to);

/* Appends a file's contents. More than `limit` bytes is EFBIG. Never waits for a FIFO. */
bool file_load(const char *path, size_t limit, struct buffer *contents);

/* The same for what open() gave, which it closes. That may be a pipe, or -1 with errno set. */
bool file_drain(int fd, size_t limit, struct buffer *contents);

/* Whether the file has these bytes there. */
bool file_has_bytes(int fd, struct slice bytes, uint64_t offset);

/* A new file in the folder that has no name, and so goes when it is closed. */
int file_open_nameless(const char *folder);

/* Like mkdir -p, with mode 0700. */
bool file_make_folders(const char *path);

/* Closes *fd unless it is -1, and makes it so. */
void file_close(int *fd);

/* Lets this process have as many descriptors as its hard limit allows. */
void file_raise_limit(void);

/* Opens /dev/null for each that is closed, since a file in its place would be written by mistake.
 */
void file_fill_standard_streams(void);
