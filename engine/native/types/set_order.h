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
    SET_SLOT_GROUP = 32,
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

struct set_table {
    uint32_t size;
    uint32_t members, enlargements; /* that it has taken in */
    uint32_t slots[];
};

/* The numbers of a set's members, each plus one, in their order, with zeros among them. */
struct set_order {
    const uint32_t *slots; /* NULL if they are in order as they stand */
    size_t count;
};

/* False if it is unknown. It holds until the set changes, or garbage is collected. */
bool set_order(struct cell *set, struct set_order *order);

/* The same for a set whose order was known, and which has not changed since. */
static inline struct set_order set_order_again(const struct cell *set) {
    const struct set_table *table = private_of(set_origin_get(set, SET_TABLE));

    return table ? (struct set_order){table->slots, table->size}
                 : (struct set_order){NULL, set->content.size};
}

/* A bit for each of four slots. A branch on each could not be foreseen. */
static inline uint32_t set_slots_taken(const uint32_t *slots) {
    return (uint32_t)(slots[0] != 0) | (uint32_t)(slots[1] != 0) << 1 |
           (uint32_t)(slots[2] != 0) << 2 | (uint32_t)(slots[3] != 0) << 3;
}

/*
 * The pair of the next member, or NULL after the last. *position starts at 0. In a table it then
 * has the end of a group of slots, and below that a bit for each of those that is yet to be given.
 */
static inline const struct value *set_order_next(const struct cell *set, struct set_order order,
                                                 uint64_t *position) {
    if (!order.slots)
        return *position < order.count ? &set->content.items[2 * (*position)++] : NULL;

    size_t group = MIN(order.count, SET_SLOT_GROUP), end = *position >> SET_SLOT_GROUP;
    uint32_t waiting = (uint32_t)*position;
    for (; !waiting; end += group) {
        if (end == order.count)
            return NULL;
        for (size_t i = 0; i < group; i += 4)
            waiting |= set_slots_taken(order.slots + end + i) << i;
    }
    *position = (uint64_t)end << SET_SLOT_GROUP | (waiting & (waiting - 1));

    size_t number = order.slots[end - group + (size_t)__builtin_ctz(waiting)] - 1;
    ASSERT(number < set->content.size);
    return &set->content.items[2 * number];
}
