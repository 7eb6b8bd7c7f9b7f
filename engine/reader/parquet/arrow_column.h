/* Any Parquet column, by way of pyarrow, as the column of a chunk whose values are all odd. */
#pragma once

#include "columns/chunk.h"

/* Zeroed, it is ready. */
struct arrow_column {
    struct buffer codes, offsets, bytes;
    bool has_lost_digits; /* nanoseconds */
};

/* Gives a function for arrow_column_load(), to release. It reads no more than one chunk ahead. */
struct object *arrow_column_open(int fd, struct error *error);

/* For a chunk that starts at this row of a group. An error names only its cause. */
bool arrow_column_load(struct arrow_column *self, struct object *file, struct slice name,
                       uint64_t group, uint64_t first, struct column *column, struct error *error);
void arrow_column_release(struct arrow_column *self);
