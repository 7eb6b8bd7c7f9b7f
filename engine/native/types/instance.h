/*
 * Instances in the machine (record/shape.h). One whose fields may change is a CELL_INSTANCE.
 *
 * An instruction remembers the last shape that it met in a word, `cache`, which starts at 0.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/primitive.h"
#include "record/shape.h"

enum {
    CACHE_SHIFT = 16 /* the shape's number and 1 are above this, and what was found below */
};

static inline bool instance_is_cached(struct value instance, uint32_t cache) {
    return instance.kind == VALUE_INSTANCE && cache >> CACHE_SHIFT == instance.flags + 1U;
}

struct value instance_find_field(struct value opened, struct value name, uint32_t *cache);

/* owner.name, if that is a field. */
HOT struct value instance_field(struct value owner, struct value name, uint32_t *cache) {
    owner = cell_open(owner);
    if (LIKELY(instance_is_cached(owner, *cache)))
        return value_load(&owner.items[(uint16_t)*cache]);
    return instance_find_field(owner, name, cache);
}

/* Whether its class is that of the shape numbered `bare`, and it has no field called `name`. */
bool instance_is_class(struct value owner, int64_t bare, struct value name, uint32_t *cache);

/* owner.name = value, for a class that is known to store it so. */
struct value instance_put_field(struct value owner, struct value name, struct value value,
                                uint32_t *cache);

/* row[name] */
struct value instance_item(struct value row, struct value name);

/* A named tuple or Row as a plain tuple. Anything else is given back. */
static inline struct value instance_as_tuple(struct value value) {
    return value.kind == VALUE_INSTANCE && shape_is_tuple(shape_of(value))
               ? value_items(VALUE_TUPLE, value.items, value.size)
               : value;
}
