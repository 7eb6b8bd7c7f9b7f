/* Dicts, which are pairs in the order of insertion. Sets and Counters are laid out the same. */
#pragma once

#include "native/types/cell.h"
#include "native/vm/lane_set.h"
#include "native/vm/primitive.h"

enum {
    MAPPING_ABSENT = -1,
    MAPPING_BAIL = -2,
    MAPPING_MOST_RESERVED = 1024 /* keys, for a list of them; a longer one may be mostly repeats */
};

/*
 * A dict's `origin`, if it has one, is a tuple. Its removals are None or a list, with the cell's
 * version, the pair's number and the key for each of the latest. A key that goes leaves a gap in
 * CPython's table, which a loop shows if it goes on to change the keys under its own feet.
 */
enum mapping_origin {
    MAPPING_FACTORY, /* these two are a defaultdict's: see collections.h */
    MAPPING_EXAMPLE,
    MAPPING_REMOVALS,
    MAPPING_ORIGIN_ITEMS
};

void mapping_set_origin(struct cell *cell, struct value factory, struct value example,
                        struct value removals);
struct value mapping_removals(const struct cell *cell);

/* Whether an opened value is a dict of any sort. */
static inline bool mapping_has_entries(struct value opened) {
    return opened.kind == VALUE_DICT || opened.kind == VALUE_SUBDICT;
}

/* Its pairs, if it is a dict as such and needs no opening. Otherwise NULL. */
static inline const struct value *mapping_plain_dict(const struct value *value) {
    if (value->kind == VALUE_CELL && cell_of(*value)->state == CELL_DICT)
        value = &cell_of(*value)->content;
    return value->kind == VALUE_DICT ? value : NULL;
}

/* An empty CELL_DICT or CELL_SET. */
struct value mapping_new(enum cell_state state, struct arena *arena);

/* The number of the key's pair, in any dict or set. */
int64_t mapping_find(struct value mapping, struct value key);

/* Starts to fetch what a search for each lane's key will need, so that the waits overlap. */
void mapping_expect(const struct cell *cell, const struct value *keys, lane_set lanes);

/* dict.get(key, otherwise) */
struct value mapping_get(struct value dict, struct value key, struct value otherwise);

/* dict[key] */
struct value mapping_item(struct value dict, struct value key);

/* Where the key's value is, which is `otherwise` if the key is new. NULL if that fails. */
struct value *mapping_place(struct cell *cell, struct value key, struct value otherwise);

/* dict[key] = value; false if that fails. */
bool mapping_put(struct cell *cell, struct value key, struct value value);

/* Makes room in an empty cell for so many keys. */
void mapping_reserve(struct cell *cell, size_t keys);

/* Takes back the keys that came after the first `size`. */
void mapping_truncate(struct cell *cell, uint32_t size);

/* Gives an empty cell all the pairs of a dict or set at once, and their index. */
void mapping_fill(struct cell *cell, struct value source);

/* dict.pop(key, otherwise) */
struct value mapping_take(struct cell *cell, struct value key, struct value otherwise);

/* a | b */
struct value mapping_unite(struct value a, struct value b, struct arena *arena);

/* A constant that is quick to search, since its dicts are indexed. */
struct value mapping_constant(struct value value, struct arena *arena);
