/* Least recently used out first, except that pinned entries go last: they would free nothing. */
#include "cache/memory_tier.h"

#include "cache/pins.h"

void memory_tier_init(struct memory_tier *tier, uint64_t byte_limit, size_t descriptor_limit) {
    *tier = (struct memory_tier){.byte_limit = byte_limit, .descriptor_limit = descriptor_limit};
    list_init(&tier->by_use);
    list_init(&tier->by_descriptor);
}

void memory_entry_init(struct memory_entry *entry, struct blob *blob) {
    *entry = (struct memory_entry){.blob = blob};
    list_init(&entry->by_use);
    list_init(&entry->by_descriptor);
}

static bool holds_descriptor(const struct memory_entry *entry) {
    return entry->blob->regions[BLOB_MEMORY].fd >= 0;
}

static void insert(struct memory_tier *tier, struct memory_entry *entry) {
    tier->bytes += memory_entry_cost(entry);
    list_append(&tier->by_use, &entry->by_use);
    if (holds_descriptor(entry)) {
        tier->descriptors++;
        list_append(&tier->by_descriptor, &entry->by_descriptor);
    }
}

void memory_tier_remove(struct memory_tier *tier, struct memory_entry *entry) {
    tier->bytes -= memory_entry_cost(entry);
    tier->descriptors -= holds_descriptor(entry);
    list_remove(&entry->by_use);
    list_remove(&entry->by_descriptor);
}

void memory_tier_refresh(struct memory_tier *tier, struct memory_entry *entry) {
    memory_tier_remove(tier, entry);
    insert(tier, entry);
}

/* The next to leave from one of the two lists, whose members lie at `offset` in an entry. */
static struct memory_entry *choose(struct list *order, size_t offset, int64_t since) {
    struct memory_entry *oldest = NULL;

    list_each (member, order) {
        struct memory_entry *entry = (struct memory_entry *)((char *)member - offset);

        if (entry->used >= since)
            break;
        if (!blob_is_pinned(entry->blob))
            return entry;
        oldest = oldest ?: entry;
    }
    return oldest;
}

static bool can_free(const struct memory_tier *tier, uint64_t cost, int64_t since) {
    uint64_t room = tier->byte_limit - tier->bytes;

    list_each (member, &tier->by_use) {
        const struct memory_entry *entry = CONTAINER_OF(member, struct memory_entry, by_use);

        if (room >= cost || entry->used >= since)
            break;
        room += memory_entry_cost(entry);
    }
    return room >= cost;
}

bool memory_tier_admit(struct memory_tier *tier, struct memory_entry *entry, int64_t since,
                       void (*evicted)(struct memory_tier *tier, struct memory_entry *entry)) {
    uint64_t cost = memory_entry_cost(entry);

    if (entry->blob->regions[BLOB_DISK].size || cost > tier->byte_limit ||
        !can_free(tier, cost, since))
        return false;

    for (;;) {
        struct memory_entry *victim;

        if (holds_descriptor(entry) && tier->descriptors >= tier->descriptor_limit)
            victim =
                choose(&tier->by_descriptor, offsetof(struct memory_entry, by_descriptor), since);
        else if (tier->byte_limit - tier->bytes < cost)
            victim = choose(&tier->by_use, offsetof(struct memory_entry, by_use), since);
        else
            break;
        if (!victim)
            return false;
        memory_tier_remove(tier, victim);
        evicted(tier, victim);
    }
    insert(tier, entry);
    return true;
}

void memory_tier_reserve(struct memory_tier *tier, uint64_t bytes,
                         void (*evicted)(struct memory_tier *tier, struct memory_entry *entry)) {
    tier->bytes += bytes - tier->reserved;
    tier->reserved = bytes;

    while (tier->bytes > tier->byte_limit) {
        struct memory_entry *victim =
            choose(&tier->by_use, offsetof(struct memory_entry, by_use), INT64_MAX);

        memory_tier_remove(tier, victim);
        evicted(tier, victim);
    }
}
