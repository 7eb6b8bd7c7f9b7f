/*
 * The disk tier: a folder with a file per entry, named by its key. A file's mtime is its last use.
 * Thread-safe, and processes that share the folder keep its limit together. Times are nanoseconds
 * since 1970.
 */
#pragma once

#include "cache/disk_entry.h"

struct disk_tier;

/* When an entry was last used, and when the job began that used it. It evicts only older ones. */
struct use {
    int64_t time, since;
};

/* Touches nothing on the disk. */
struct disk_tier *disk_tier_new(const char *cache_folder, uint64_t limit);
void disk_tier_free(struct disk_tier *disk_tier);

/* Evicts until the folder is within the limit. */
void disk_tier_trim(struct disk_tier *disk_tier);

/* As disk_entry_read(), and a use of the entry. A damaged one is removed. */
struct blob *disk_tier_get(struct disk_tier *disk_tier, struct digest key, uint64_t allowance,
                           int64_t time);

/* False if there was no room or the write failed, which leaves nothing behind. */
bool disk_tier_put(struct disk_tier *disk_tier, struct digest key, const struct blob *blob,
                   struct use use, struct throttle *throttle);

/* These say whether the entry was there. */
bool disk_tier_has(struct disk_tier *disk_tier, struct digest key);
bool disk_tier_peek(struct disk_tier *disk_tier, struct digest key, struct buffer *meta);
bool disk_tier_touch(struct disk_tier *disk_tier, struct digest key, int64_t time);
bool disk_tier_remove(struct disk_tier *disk_tier, struct digest key);

/* What all who share the folder keep in it, in whole blocks. Never waits. */
uint64_t disk_tier_bytes(struct disk_tier *disk_tier);
uint64_t disk_tier_evictions(struct disk_tier *disk_tier); /* by this process */

struct disk_tier_survey {
    uint64_t entries, bytes; /* that were found */
    uint64_t removed;
};

enum disk_tier_action {
    DISK_TIER_COUNT,
    DISK_TIER_VERIFY, /* removes what is damaged */
    DISK_TIER_CLEAR
};

bool disk_tier_survey(struct disk_tier *disk_tier, enum disk_tier_action action,
                      struct disk_tier_survey *survey, struct error *error);
