/*
 * Finished blobs by key, in a memory tier and a disk tier, least recently used out first.
 * Thread-safe; calls may do I/O, so hold no lock across them. Trouble with the disk is a miss.
 *
 * A blob that someone else holds is pinned: it stays whole whatever happens to its entry.
 */
#pragma once

#include "base/blob.h"
#include "base/protocol.h"

struct cache;

/* Makes the folder if need be, and refuses one that others can write. A limit of 0 is no tier. */
struct cache *cache_new(const char *folder, uint64_t memory_limit, uint64_t disk_limit,
                        struct error *error);

/* Writes what the disk has yet to get first. */
void cache_free(struct cache *cache);

/* With a level: the entry has checksums of its own, so one on the disk need not be read to be used.
 */
#define CACHE_SELF_CHECKING ((enum storage_level)4)

/* A reference, metadata included, or NULL. `level` says whether a disk entry may move to memory. */
struct blob *cache_get(struct cache *cache, struct digest key, enum storage_level level,
                       uint64_t job);

/*
 * Keeps its own reference, and replaces any older entry. No entry evicts one that the same job put
 * there or used, so that a scan larger than the cache keeps its start.
 */
void cache_put(struct cache *cache, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job);

/* Whether it is in either tier, and then its metadata. This is no use, and verifies nothing. */
bool cache_peek(struct cache *cache, struct digest key, struct buffer *meta);
void cache_drop(struct cache *cache, struct digest key);

/* Drops an entry, and any note of the same key, unless it was used in the last `age` nanoseconds.
 */
void cache_drop_unused(struct cache *cache, struct digest key, int64_t age);

/* A reference to an entry that is in memory, or NULL. This is no use of it either. */
struct blob *cache_borrow(struct cache *cache, struct digest key);

/* Sets aside this much of the memory tier, and no longer what was before, for other things. */
void cache_reserve(struct cache *cache, uint64_t bytes);

/* How many more bytes running tasks may together put in memory: the limit less what is pinned. */
uint64_t cache_headroom(struct cache *cache);

/* While the engine is busy, writing behind waits unless memory is short. */
void cache_set_busy(struct cache *cache, bool busy);

/*
 * Notes are small facts, bounded apart from the entries and left out of the counters. A lasting one
 * also goes to the disk tier, and is there for the next mount. Any may be forgotten, oldest first.
 */
void cache_put_note(struct cache *cache, struct digest key, struct slice note, bool lasting);
bool cache_get_note(struct cache *cache, struct digest key, bool lasting, struct buffer *note);

struct cache_counters {
    uint64_t entries; /* in memory, or on their way from there to the disk */
    uint64_t evictions, memory_bytes, disk_bytes, memory_limit, disk_limit;
};

struct cache_counters cache_counters(struct cache *cache);
