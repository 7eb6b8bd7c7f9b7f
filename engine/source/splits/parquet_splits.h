/* Dividing Parquet files into runs of row groups, and reading Hive's key=value folders. */
#pragma once

#include "reader/split.h"
#include "source/snapshot.h"

/* The keys that have a value, in some file's folders, that is no integer. Zeroed, it is empty. */
struct text_keys {
    struct map all;
};

void text_keys_add(struct text_keys *keys, const char *name);
void text_keys_release(struct text_keys *keys);

struct parquet_split {
    uint64_t begin; /* the first starts the file, and each ends where the next begins */
    struct row_groups groups;
};

/* Zeroed, it is empty. Its runs borrow the folders. */
struct parquet_splits {
    VECTOR(struct parquet_split) all;
    struct buffer folders;
};

/* Makes at least one, of about `split_size` bytes each where the row groups allow. */
bool parquet_splits_find(struct parquet_splits *splits, const struct snapshot *file,
                         uint64_t split_size, const struct text_keys *keys, struct error *error);
void parquet_splits_release(struct parquet_splits *splits);
