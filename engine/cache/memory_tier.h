/*
 * The memory tier's policy: which entries are in it, and which must leave for another. It bounds
 * bytes and descriptors. It owns nothing and has no lock.
 */
#pragma once

#include "base/blob.h"
#include "base/list.h"

enum {
    MEMORY_TIER_OVERHEAD = 384 /* what an entry costs besides its bytes and its metadata */
};

struct memory_entry {
    struct blob *blob;
    int64_t used;
    struct list by_use, by_descriptor;
};

struct memory_tier {
    uint64_t bytes, byte_limit;
    _Atomic uint64_t reserved; /* of `bytes`, for what is no entry */
    size_t descriptors, descriptor_limit;
    struct list by_use;        /* least recently used first */
    struct list by_descriptor; /* the same, of those that hold one */
};

void memory_tier_init(struct memory_tier *tier, uint64_t byte_limit, size_t descriptor_limit);
void memory_entry_init(struct memory_entry *entry, struct blob *blob);

static inline uint64_t memory_entry_cost(const struct memory_entry *entry) {
    return MEMORY_TIER_OVERHEAD + entry->blob->meta.size + blob_memory_size(entry->blob);
}

static inline bool memory_entry_is_resident(const struct memory_entry *entry) {
    return !list_is_empty(&entry->by_use);
}

/* Lets an entry in if evicting those last used before `since` makes room, and else evicts none. */
bool memory_tier_admit(struct memory_tier *tier, struct memory_entry *entry, int64_t since,
                       void (*evicted)(struct memory_tier *tier, struct memory_entry *entry));

/* Sets `reserved`, which is at most the limit, and evicts what no longer fits. */
void memory_tier_reserve(struct memory_tier *tier, uint64_t bytes,
                         void (*evicted)(struct memory_tier *tier, struct memory_entry *entry));

/* Makes a resident the most recently used. */
void memory_tier_refresh(struct memory_tier *tier, struct memory_entry *entry);
void memory_tier_remove(struct memory_tier *tier, struct memory_entry *entry);
