/* Least recently used out first, except that pinned entries go last: they would free nothing. */
#include "cache/memory_tier.h"

#include "cache/pins.h"

void memory_tier_init(struct memory_tier *tier, uint64_t byte_limit, size_t descriptor_limit) {
    *tier = (struct memory_tier){.byte_limit = byte_limit, .descriptor_limit = descriptor_limit};
    list_init(&tier->by_use);
    list_init(&tier->by_descriptor);
}

void tenant_init(struct tenant *tenant, struct blob *blob) {
    *tenant = (struct tenant){.blob = blob};
    list_init(&tenant->by_use);
    list_init(&tenant->by_descriptor);
}

static bool holds_descriptor(const struct tenant *tenant) {
    return tenant->blob->regions[BLOB_MEMORY].fd >= 0;
}

static void insert(struct memory_tier *tier, struct tenant *tenant) {
    tier->bytes += tenant_cost(tenant);
    list_append(&tier->by_use, &tenant->by_use);
    if (holds_descriptor(tenant)) {
        tier->descriptors++;
        list_append(&tier->by_descriptor, &tenant->by_descriptor);
    }
}

void memory_tier_remove(struct memory_tier *tier, struct tenant *tenant) {
    tier->bytes -= tenant_cost(tenant);
    tier->descriptors -= holds_descriptor(tenant);
    list_remove(&tenant->by_use);
    list_remove(&tenant->by_descriptor);
}

void memory_tier_refresh(struct memory_tier *tier, struct tenant *tenant) {
    memory_tier_remove(tier, tenant);
    insert(tier, tenant);
}

/* The next to leave from one of the two lists, whose links lie at `offset` in a tenant. */
static struct tenant *choose(struct list *order, size_t offset, int64_t since) {
    struct tenant *oldest = NULL;

    list_each (link, order) {
        struct tenant *tenant = (struct tenant *)((char *)link - offset);

        if (tenant->used >= since)
            break;
        if (!blob_is_pinned(tenant->blob))
            return tenant;
        oldest = oldest ?: tenant;
    }
    return oldest;
}

static bool can_free(const struct memory_tier *tier, uint64_t cost, int64_t since) {
    uint64_t room = tier->byte_limit - tier->bytes;

    list_each (link, &tier->by_use) {
        const struct tenant *tenant = CONTAINER_OF(link, struct tenant, by_use);

        if (room >= cost || tenant->used >= since)
            break;
        room += tenant_cost(tenant);
    }
    return room >= cost;
}

bool memory_tier_admit(struct memory_tier *tier, struct tenant *tenant, int64_t since,
                       void (*evicted)(struct memory_tier *tier, struct tenant *tenant)) {
    uint64_t cost = tenant_cost(tenant);

    if (tenant->blob->regions[BLOB_DISK].size || cost > tier->byte_limit ||
        !can_free(tier, cost, since))
        return false;

    for (;;) {
        struct tenant *victim;

        if (holds_descriptor(tenant) && tier->descriptors >= tier->descriptor_limit)
            victim = choose(&tier->by_descriptor, offsetof(struct tenant, by_descriptor), since);
        else if (tier->byte_limit - tier->bytes < cost)
            victim = choose(&tier->by_use, offsetof(struct tenant, by_use), since);
        else
            break;
        if (!victim)
            return false;
        memory_tier_remove(tier, victim);
        evicted(tier, victim);
    }
    insert(tier, tenant);
    return true;
}
