/* Dicts and sets. Both are pairs in the order of insertion; a set's values are None. */
#pragma once

#include "native/cell.h"
#include "native/primitive.h"

enum {
    MAPPING_ABSENT = -1,
    MAPPING_BAIL = -2
};

enum set_operation {
    SET_UNION,
    SET_INTERSECTION,
    SET_DIFFERENCE
};

extern const struct primitive mapping_primitives[];

/* An empty CELL_DICT or CELL_SET. */
struct value mapping_new(enum cell_state state, struct arena *arena);

/* The number of the key's pair, in any dict or set. */
int64_t mapping_find(struct value mapping, struct value key);

/* dict.get(key, otherwise) */
struct value mapping_get(struct value dict, struct value key, struct value otherwise);

/* dict[key] = value; false to bail out. */
bool mapping_put(struct cell *cell, struct value key, struct value value);

/* dict.pop(key, otherwise), or the same for a set. */
struct value mapping_take(struct cell *cell, struct value key, struct value otherwise);

/* a | b, a & b or a - b */
struct value mapping_combine(struct value a, struct value b, enum set_operation operation,
                             struct arena *arena);

/* A constant that is quick to search: a set of a list's items, or any value with its dicts indexed.
 */
struct value mapping_constant_set(struct value members, struct arena *arena);
struct value mapping_constant(struct value value, struct arena *arena);
