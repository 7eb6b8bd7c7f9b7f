/* Dividing Parquet files into runs of row groups, and finding the columns that they have together.
 */
#pragma once

#include "base/vector.h"
#include "reader/split.h"
#include "source/snapshot.h"

/* What the files of one source have in common. Set the first three, and zero the rest. */
struct parquet_table {
    const struct source_options *options;
    uint64_t split_size;
    bool on_cluster;

    struct buffer names;      /* as wire fields: the columns of any file, in the order first met */
    struct map known;         /* the same */
    struct map text_keys;     /* of key=value folders, with a value somewhere that is no integer */
    struct map plain_folders; /* that have been found to be no part of a Delta table or the like */
};

struct parquet_split {
    uint64_t begin; /* the first starts the file, and each ends where the next begins */
    struct row_groups groups;
};

/* Zeroed, it is empty. Its runs borrow the buffers. */
struct parquet_splits {
    VECTOR(struct parquet_split) all;
    struct digest own_names;
    struct buffer names, folders;
};

/* Makes at least one, of about the table's size each where the row groups allow. */
bool parquet_splits_find(struct parquet_splits *splits, const struct snapshot *file,
                         struct parquet_table *table, struct error *error);

/* Once those of all files have been found. */
void parquet_splits_finish(struct parquet_splits *splits, const struct snapshot *file,
                           const struct parquet_table *table);

void parquet_splits_release(struct parquet_splits *splits);
void parquet_table_release(struct parquet_table *table);
