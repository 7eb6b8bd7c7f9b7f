/* A hash table from digests to pointers. Zeroed, it is empty. It owns neither, and has no lock. */
#pragma once

#include "base/digest.h"

struct map {
    struct map_slot {
        struct digest key;
        void *value; /* NULL in a free slot */
    } * slots;
    size_t count, capacity;
};

void *map_get(const struct map *map, struct digest key);
void map_put(struct map *map, struct digest key, void *value);
void *map_remove(struct map *map, struct digest key); /* returns what was there */

/* Each value in turn, then NULL. Start `position` at 0 and leave the map unchanged meanwhile. */
void *map_next(const struct map *map, size_t *position);

/* Empties the map, passing each value to `release` unless that is NULL. */
void map_release(struct map *map, void (*release)(void *));

/* A map may hold numbers in place of pointers. They are above 0, which stands for absence. */
static inline size_t map_get_number(const struct map *map, struct digest key) {
    return (uintptr_t)map_get(map, key);
}

static inline void map_put_number(struct map *map, struct digest key, size_t number) {
    map_put(map, key, (void *)number); /* NOLINT(performance-no-int-to-ptr): never followed */
}

/* Keys for things that are not digests. */
static inline struct digest map_key_number(uint64_t number) {
    return (struct digest){number, 1};
}

static inline struct digest map_key_address(const void *address) {
    return map_key_number((uintptr_t)address);
}

static inline struct digest map_key_text(const char *text) {
    return digest_of(slice_of(text));
}
