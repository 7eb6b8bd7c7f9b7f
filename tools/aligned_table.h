/*
 * Lays the text of ENDING_FIELDS out for a terminal. Rows are gathered and then given together, so
 * that their columns line up. Lines without fields pass as they are.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

/* Zeroed, it is empty. */
struct aligned_table {
    struct buffer out; /* what is ready to be written, which the caller takes */

    struct buffer line; /* one that has yet to end */
    VECTOR(struct table_column {
        char *name; /* NULL where fields have none */
        size_t width;
        bool has_text; /* and so is aligned to the left */
    })
    columns;
    struct map columns_by_name; /* their numbers, plus one */
    VECTOR(struct table_row { VECTOR(char *) cells; }) rows;
    size_t gathered_bytes;
    bool needs_header;
};

/* Has the process measure text as UTF-8, which records are. Call it before any thread starts. */
void aligned_table_prepare(void);

void aligned_table_add(struct aligned_table *table, struct slice text);

/* Lays out the rows that have been gathered. Later ones may widen the columns. */
void aligned_table_flush(struct aligned_table *table);

/* The same, with a last line that has no end. */
void aligned_table_finish(struct aligned_table *table);
void aligned_table_release(struct aligned_table *table);
