/*
 * Chooses the rows of a chunk that the program must be run on, by their codes alone. A row is left
 * out if it is sure to give nothing and to have no effect.
 *
 * For a tally (record/stream.h), rows whose codes are sure to give the same are run once, as the
 * first of them with a count. So are rows that differ only in *measures*: fields that go from their
 * columns into the value of a pair, as they are or through a formula (formula.h).
 */
#pragma once

#include "native/scan/walk.h"

enum {
    SELECTION_MOST_DEPTH = 24
};

/* Zeroed, it is ready. */
struct selection {
    const uint32_t *rows; /* ascending */
    size_t count;
    uint32_t *counts;                       /* by row: how many it stands for, if tallying */
    size_t tallied;                         /* the sum of those */
    uint64_t step_records[WALK_MOST_STEPS]; /* that each step had of the rows left out */
    uint32_t *groups;                       /* by row, likewise: see struct tallied */
    struct measures measures;

    struct row_plan *plan;
    const struct tally *tally;
    uint64_t *chosen; /* a bit for each row */
    uint32_t *listed, *key_counts, *measured_keys;
    int64_t *integers[TALLY_MOST_FIELDS];
    struct level {
        uint32_t *rows, *keys;
    } levels[SELECTION_MOST_DEPTH];
};

/* The tally may be NULL. */
void selection_make(struct selection *selection, struct row_plan *plan, const struct tally *tally);
void selection_release(struct selection *selection);
