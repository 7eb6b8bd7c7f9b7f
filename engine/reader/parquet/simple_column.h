/*
 * Makes the pages of a simple Parquet column the columns of chunks (columns/chunk.h). The file's
 * dictionary is kept, and its numbers are the codes. A value outside it adds an entry.
 *
 * This is here, and not left to pyarrow, because importing that takes each worker longer than most
 * questions do. parquet_schema.h and page_reader_can_read() say what is simple.
 */
#pragma once

#include "columns/chunk.h"
#include "reader/parquet/parquet_pages.h"
#include "reader/parquet/parquet_runs.h"

/* Zero it once, for any number of row groups. */
struct simple_column {
    struct parquet_field field;
    struct chunk_pages chunk;
    bool has_lost_digits; /* nanoseconds */

    struct page_reader pages;
    uint64_t row;     /* the next, in the group */
    size_t page_rows; /* that are left in the page in hand */
    bool is_plain;    /* its values are `values`; otherwise `numbers` has their codes */
    struct runs levels, numbers;
    struct slice values;

    /* The dictionary's entries, and then those that the chunk in hand has added. */
    size_t entry_count, dictionary_count;
    struct buffer table;          /* of int64_t */
    struct buffer texts, offsets; /* of uint32_t */
    bool is_ascii;

    struct buffer codes, present; /* of uint32_t */
};

/* Reads nothing yet. */
void simple_column_start(struct simple_column *self, int fd, const char *name,
                         const struct parquet_field *field, const struct chunk_pages *chunk);
void simple_column_release(struct simple_column *self);

/* Fills in what is known of a column before it is loaded. */
void simple_column_describe(const struct simple_column *self, struct column *column,
                            struct arena *arena);

/* For rows of the group from `first` on, which must not go back. An error names only its cause. */
bool simple_column_load(struct simple_column *self, uint64_t first, struct column *column,
                        struct error *error);

/* The odd values of a column whose only one is None. */
struct entries_of_bytes only_none(void);

/* These return false. */
bool cell_fail_time(int64_t stored, struct error *error);
bool cell_fail_text(struct error *error);
