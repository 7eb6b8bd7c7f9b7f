/*
 * A Parquet file's footer: its columns, and where its row groups lie. The daemon divides the file
 * by it, and a worker finds a column's pages.
 */
#pragma once

#include "base/digest.h"
#include "base/error.h"
#include "reader/parquet/parquet_schema.h"

struct row_group {
    uint64_t begin, end, rows;
    uint64_t plain_size; /* before compression */
    struct slice chunks; /* for parquet_group_chunks() */
};

struct parquet_footer {
    struct buffer bytes; /* which the rest point into */
    struct digest digest;
    struct parquet_schema schema;
    VECTOR(struct row_group) groups;
};

/* A file that is empty, cut short or malformed is EDAMAGED. Release the footer on failure too. */
bool parquet_footer_read(struct parquet_footer *footer, int fd, const char *name, uint64_t size,
                         struct error *error);
void parquet_footer_release(struct parquet_footer *footer);

/* The pages of one column in one row group. */
struct chunk_pages {
    uint64_t begin, size; /* the size is 0 if they are not to be found in this file */
    uint64_t codec;
    uint64_t encodings;           /* a bit for each */
    bool has_no_nulls;            /* by its statistics, as are the bounds */
    struct slice least, greatest; /* their data is NULL if they are not known */
};

struct chunk_list {
    VECTOR(struct chunk_pages) all;
};

/* Replaces what `chunks` held. */
void parquet_group_chunks(const struct row_group *group, struct chunk_list *chunks);
