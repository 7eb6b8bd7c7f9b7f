/*
 * Turns a tally (record/stream.h) into records that merge as all of its records would have. That is
 * so for keys alone, and wherever the order does not matter: ints that are added, and numbers or
 * times that are compared. Measures are merged afterwards, in their order, so floats can be added
 * too.
 */
#pragma once

#include "native/vm/kernel.h"
#include "shuffle/table.h"

/* Zeroed, it is ready. Release its arena. */
struct weighted {
    struct batch batch;
    struct arena arena;
    const struct tallied *tallied;
    const struct reducer_shape *shape;
    uint64_t total;       /* of the counts */
    uint64_t most_memory; /* that the records can add to a table */
};

/* False if there are no such records. Without a shape, the whole records are keys. */
bool weighted_make(struct weighted *weighted, const struct tallied *tallied,
                   const struct reducer_shape *shape);

/* Whether every state is of the same kinds as the values, and far from overflowing. */
bool weighted_suits_states(const struct weighted *weighted, const struct table *table);

/* Once the records have been merged into the rows of these numbers. */
void weighted_merge_measures(struct weighted *weighted, struct table *table,
                             const uint32_t *numbers);
