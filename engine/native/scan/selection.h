/*
 * Chooses the rows of a chunk that the program must be run on, by their codes alone. A row is left
 * out if it is sure to give nothing and to have no effect.
 *
 * For a tally (record/stream.h), rows whose codes are sure to give the same are run once, as the
 * first of them with a count.
 */
#pragma once

#include "native/scan/row_plan.h"

enum {
    SELECTION_MOST_DEPTH = 24,
    SELECTION_MOST_STEPS = 32
};

/* Zeroed, it is ready. */
struct selection {
    const uint32_t *rows; /* ascending */
    size_t count;
    uint32_t *counts;                            /* by row: how many it stands for, if tallying */
    size_t tallied;                              /* the sum of those */
    uint64_t step_records[SELECTION_MOST_STEPS]; /* that each step had of the rows left out */

    struct row_plan *plan;
    bool tallies;
    uint64_t *chosen; /* a bit for each row */
    uint32_t *listed, *key_counts;
    struct level {
        uint32_t *rows, *keys;
    } levels[SELECTION_MOST_DEPTH];
};

void selection_make(struct selection *selection, struct row_plan *plan, bool tallies);
void selection_release(struct selection *selection);
