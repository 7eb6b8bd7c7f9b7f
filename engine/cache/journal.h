/*
 * Lasting notes on the disk: checksummed records appended to one file, which becomes the `.old` one
 * when it reaches half the limit. A reader passes over damage to the next sound record.
 */
#pragma once

#include <sys/types.h>

#include "base/digest.h"

/* Zeroed but for the path, a reader has seen nothing. */
struct journal_reader {
    const char *path;
    ino_t inode;
    uint64_t size, offset; /* of the file when last read; past its last sound record */
};

typedef void journal_visit(void *context, struct digest key, struct slice note);

/* For free(). */
char *journal_path(const char *cache_folder);

void journal_encode(struct buffer *records, struct digest key, struct slice note);
void journal_append(const char *path, struct slice records, uint64_t limit);

/* Visits what has been appended since the last call, oldest first. Costs a stat if nothing has. */
void journal_read(struct journal_reader *reader, journal_visit *visit, void *context);

/* Visits the sound records, and returns where the last ends. `visit` may be NULL. */
size_t journal_parse(struct slice records, journal_visit *visit, void *context, bool *damaged);

uint64_t journal_bytes(const char *path);
bool journal_is_damaged(const char *path);
bool journal_clear(const char *path); /* sets errno */
