/*
 * The order in which CPython iterates a set: that of the slots in its hash table.
 *
 * Where a member lands rests on its hash, on the members that came before it, and on when the table
 * grew. A set here keeps its members in the order in which they came. The table grows as they fill
 * it, and also ahead of a whole set or dict that is about to be added, which is an *enlargement*.
 * Each at least doubles the table, so a set has few. From members and enlargements the table can be
 * worked out when it is first needed, and CPython can be led to make the very same one.
 */
#pragma once

#include "native/types/cell.h"

enum {
    SET_MOST_QUADRUPLED = 50000 /* members; a table that is made anew for more has half the room */
};

/* A set's `origin`, if it has one, is a tuple of these. Each may be None. */
enum set_origin {
    SET_ENLARGEMENTS, /* for each: members before, members after, and how many were expected */
    SET_TABLE,        /* as far as it has been worked out */
    SET_SOURCE,       /* an external that it began as a copy of, so that its order is unknown */
    SET_WHOLE,        /* its members before some were removed. The rest are now in their order */
    SET_ORIGIN_ITEMS
};

static inline struct value set_origin_get(const struct cell *set, enum set_origin item) {
    return set->constant || !set->origin ? NONE : set->origin->items[item];
}

void set_origin_put(struct cell *set, enum set_origin item, struct value value);

/* How many slots the table has, if no member was removed. */
size_t set_table_size(const struct cell *set);

/* The same for a copy of a set with so many members. */
size_t set_table_size_of_copy(size_t members);

/* Notes that the members from `before` on came from a set or dict of `expected`. */
void set_note_update(struct cell *set, size_t before, size_t expected);

/* The numbers of a set's members, each plus one, in their order, with zeros among them. */
struct set_order {
    const uint32_t *slots; /* NULL if they are in order as they stand */
    size_t count;
};

/* False if it is unknown. It holds until the set changes, or garbage is collected. */
bool set_order(struct cell *set, struct set_order *order);

/* The pair of the next member from *position on, which starts at 0. NULL after the last. */
static inline const struct value *set_order_next(const struct cell *set, struct set_order order,
                                                 uint64_t *position) {
    while (order.slots && *position < order.count && !order.slots[*position])
        ++*position;
    if (*position >= order.count)
        return NULL;

    size_t number = order.slots ? order.slots[*position] - 1 : *position;
    ASSERT(number < set->content.size);
    ++*position;
    return &set->content.items[2 * number];
}
