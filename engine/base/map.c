#include "base/map.h"

#include <stdlib.h>

static size_t home_of(const struct map *map, struct digest key) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    return ((key.low + key.high) * golden_ratio >> 32) & (map->capacity - 1);
}

static struct map_slot *find(const struct map *map, struct digest key) {
    size_t at = home_of(map, key);

    while (map->slots[at].value && !digest_equal(map->slots[at].key, key))
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void grow(struct map *map) {
    struct map old = *map;

    map->capacity = MAX(2 * old.capacity, 8);
    map->slots = memory_new(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void *map_get(const struct map *map, struct digest key) {
    return map->count ? find(map, key)->value : NULL;
}

void map_put(struct map *map, struct digest key, void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);

    struct map_slot *slot = find(map, key);
    map->count += !slot->value;
    *slot = (struct map_slot){key, value};
}

void *map_remove(struct map *map, struct digest key) {
    void *value = map_get(map, key);
    if (!value)
        return NULL;

    /* Later slots of the same probe run move back, so that there are no tombstones. */
    size_t mask = map->capacity - 1, hole = (size_t)(find(map, key) - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->count--;
    return value;
}

void *map_next(const struct map *map, size_t *position) {
    while (*position < map->capacity) {
        void *value = map->slots[(*position)++].value;
        if (value)
            return value;
    }
    return NULL;
}

void map_release(struct map *map, void (*release)(void *)) {
    size_t position = 0;

    for (void *value; release && (value = map_next(map, &position));)
        release(value);
    free(map->slots);
    *map = (struct map){0};
}
