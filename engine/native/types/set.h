/*
 * Sets, which are laid out as dicts whose values are None (mapping.h).
 *
 * The order of a set is CPython's own affair, so only CPython iterates one. That order rests on how
 * the set was made, so a set that is boxed is made again in the same steps: its cell's `origin`
 * tells of the latest that was more than adding a member, and the members after it follow in order.
 */
#pragma once

#include "native/types/cell.h"
#include "native/vm/box.h"
#include "native/vm/primitive.h"

enum {
    SET_FROZEN = 1 /* a flag of a VALUE_SET */
};

/* As callouts.make_set() numbers them. */
enum set_operation {
    SET_UNION,
    SET_INTERSECTION,
    SET_DIFFERENCE,
    SET_COPY,
    SET_UPDATE
};

/* A set of distinct members, only to be searched. */
struct value set_constant(struct value members, struct arena *arena);

/* a | b, a & b or a - b */
struct value set_combine(struct value a, struct value b, enum set_operation operation,
                         struct arena *arena);

/* set.copy() and set.update(iterable) */
struct value set_copy(struct value set, struct arena *arena);
bool set_update(struct value set, struct value iterable);

bool set_box(struct boxing *boxing, const struct cell *cell, struct value *object);
