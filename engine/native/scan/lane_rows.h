/*
 * Runs a program in lanes on rows of a chunk. A field goes from its column straight into a
 * register, and a record is built only when an instruction needs all of it.
 */
#pragma once

#include "native/scan/row_plan.h"

/* Zeroed but for its plan, it is ready. */
struct lane_rows {
    struct row_plan *plan;
    const struct cutoff *cutoff; /* or NULL */
    struct lanes *lanes;
    bool *holds_rows; /* by register: it may hold a VALUE_ROW */

    const uint32_t *rows; /* of the lanes */
    struct arena *arena;
    VECTOR(struct built_column) columns; /* by number */
    VECTOR(uint32_t) used_columns;
};

/* What stands for the records of some rows in a register: a VALUE_ROW, unless one is odd. */
void lane_rows_records(struct chunk *chunk, const uint32_t *rows, size_t count,
                       struct value *records, struct arena *arena);

/* Gives lanes that are ready for those records. What they build goes into the arena. */
struct lanes *lane_rows_begin(struct lane_rows *self, const uint32_t *rows, struct arena *arena);

void lane_rows_release(struct lane_rows *self);
