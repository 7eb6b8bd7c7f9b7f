/*
 * The memory tier's policy: which entries are in it, and which must leave for another. It bounds
 * bytes and descriptors. It owns nothing and has no lock.
 */
#pragma once

#include "base/blob.h"
#include "base/list.h"

enum {
    TIER_OVERHEAD = 384 /* what an entry costs besides its bytes and its label */
};

struct tenant {
    struct blob *blob;
    int64_t used;
    struct list by_use, by_descriptor;
};

struct tier {
    uint64_t bytes, byte_limit;
    size_t descriptors, descriptor_limit;
    struct list by_use;        /* least recently used first */
    struct list by_descriptor; /* the same, of those that hold one */
};

void tier_init(struct tier *tier, uint64_t byte_limit, size_t descriptor_limit);
void tenant_init(struct tenant *tenant, struct blob *blob);

static inline uint64_t tenant_cost(const struct tenant *tenant) {
    return TIER_OVERHEAD + tenant->blob->label.size + blob_memory_size(tenant->blob);
}

static inline bool tenant_is_resident(const struct tenant *tenant) {
    return !list_is_empty(&tenant->by_use);
}

/* Lets a tenant in if evicting those last used before `since` makes room, and else evicts none. */
bool tier_admit(struct tier *tier, struct tenant *tenant, int64_t since,
                void (*evicted)(struct tier *tier, struct tenant *tenant));

/* Makes a resident the most recently used. */
void tier_refresh(struct tier *tier, struct tenant *tenant);
void tier_remove(struct tier *tier, struct tenant *tenant);
