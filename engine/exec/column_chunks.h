/*
 * STEP_COLUMNS: turns records into chunks of columns, for a Parquet or Arrow file. A chunk is
 *
 *     (rows, enum naming, name, column, name, column ...)
 *
 * with columns as in record/column.h. One whose cells are all of a kind is Arrow's own buffers.
 */
#pragma once

#include "record/stream.h"
#include "work/function.h"

/* How the records of a chunk came by their columns' names. */
enum naming {
    NAMING_OWN,      /* dicts, Rows, named tuples and dataclasses */
    NAMING_POSITION, /* other tuples and lists: _1, _2 ... */
    NAMING_VALUE     /* anything else is the one column `value` */
};

/* Accepts NULL, and then gives it. `keeps`, unless it is NULL, is asked of each name whether that
 * column is wanted. One that is not has only None. */
struct stream *column_chunks_stream(struct stream *input, struct function *keeps);
