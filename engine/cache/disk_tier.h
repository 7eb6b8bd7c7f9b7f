/*
 * The disk tier: a folder with a file per entry, named by its key. A file's mtime is its last use.
 * Thread-safe, and processes that share the folder keep its limit together. Times are nanoseconds
 * since 1970.
 */
#pragma once

#include "cache/disk_entry.h"

struct store;

/* When an entry was last used, and when the job began that used it. It evicts only older ones. */
struct use {
    int64_t time, since;
};

/* Touches nothing on the disk. */
struct store *store_new(const char *cache_folder, uint64_t limit);
void store_free(struct store *store);

/* Evicts until the folder is within the limit. */
void store_trim(struct store *store);

/* As entry_read(), and a use of the entry. A damaged one is removed. */
struct blob *store_get(struct store *store, struct digest key, uint64_t allowance, int64_t time);

/* False if there was no room or the write failed, which leaves nothing behind. */
bool store_put(struct store *store, struct digest key, const struct blob *blob, struct use use,
               struct pace *pace);

/* These say whether the entry was there. */
bool store_has(struct store *store, struct digest key);
bool store_touch(struct store *store, struct digest key, int64_t time);
bool store_remove(struct store *store, struct digest key);

/* What all who share the folder keep in it, in whole blocks. Never waits. */
uint64_t store_bytes(struct store *store);
uint64_t store_evictions(struct store *store); /* by this process */

struct store_survey {
    uint64_t entries, bytes; /* that were found */
    uint64_t removed;
};

enum store_action {
    STORE_COUNT,
    STORE_VERIFY, /* removes what is damaged */
    STORE_CLEAR
};

bool store_survey(struct store *store, enum store_action action, struct store_survey *survey,
                  struct error *error);
