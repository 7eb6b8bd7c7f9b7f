/* The notes of cache.h: a bounded table in memory, over the journal. Thread-safe. */
#pragma once

#include "base/digest.h"

struct notes;

/* With a disk limit of 0, no note lasts. */
struct notes *notes_new(const char *cache_folder, uint64_t memory_limit, uint64_t disk_limit);
void notes_free(struct notes *notes);

/* Returns whether this gave notes_flush() something to do. */
bool notes_put(struct notes *notes, struct digest key, struct slice note, bool lasting);

/* Appends the note to `note`. */
bool notes_get(struct notes *notes, struct digest key, bool lasting, struct buffer *note);

void notes_flush(struct notes *notes);

/* Only from memory. */
void notes_forget(struct notes *notes, struct digest key);
