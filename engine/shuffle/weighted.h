/*
 * Turns a tally (record/stream.h) into records that merge as all of its records would have. That is
 * so for keys alone, and for ints that are added or compared: their order does not matter.
 */
#pragma once

#include "native/vm/kernel.h"
#include "shuffle/table.h"

/* Zeroed, it is ready. Release its arena. */
struct weighted {
    struct batch batch;
    struct arena arena;
    size_t fields;        /* of a value, as in a reducer's shape */
    uint64_t total;       /* of the counts */
    uint64_t most_memory; /* that the records can add to a table */
};

/* False if there are no such records. Without a shape, the whole records are keys. */
bool weighted_make(struct weighted *weighted, const struct batch *distinct, const uint32_t *counts,
                   const struct reducer_shape *shape);

/* Whether every state is of ints too, and far from overflowing. */
bool weighted_suits_states(const struct weighted *weighted, const struct table *table);
