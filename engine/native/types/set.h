/*
 * Sets, which are laid out as dicts (mapping.h). A member's value is None, or else its hash.
 *
 * Each operation adds members in the order in which CPython would, since a set's own order rests on
 * that (set_order.h). An external's members are in their order as they stand. A cell's
 * `peeks` counts the cursors over it that have not reached their end.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/box.h"
#include "native/vm/primitive.h"

enum {
    SET_FROZEN = 1 /* a flag of a VALUE_SET */
};

enum set_operation {
    SET_UNION,
    SET_INTERSECTION,
    SET_DIFFERENCE
};

/* A set of distinct members, only to be searched. */
struct value set_constant(struct value members, struct arena *arena);

/* a | b, a & b or a - b */
struct value set_combine(struct value a, struct value b, enum set_operation operation,
                         struct arena *arena);

/* set.copy() and set.update(iterable) */
struct value set_copy(struct value set, struct arena *arena);
bool set_update(struct value set, struct value iterable);

/*
 * A set leaves the machine *packed*, as an instance that has what set_box() would need. A reducer
 * then gets it without CPython. The first gives BAIL for a set that must be boxed at once.
 */
struct value set_pack(const struct cell *set, struct arena *arena);
bool set_is_packed(struct value value);
struct value set_unpack(struct value packed, struct arena *arena);

/* The members of a packed one, in no particular order. */
static inline struct value set_packed_members(struct value packed) {
    return packed.items[0];
}

/* iter(set), or BAIL. */
struct value set_iterate(struct value set, struct arena *arena);

bool set_box(struct boxing *boxing, const struct cell *cell, struct value *object);
