/*
 * Where one file's splits begin. Spark divides a file at multiples of a size, and a split owns the
 * records that start after its first byte, up to the one that starts just past its last. The exact
 * places are found when they are first needed. Thread-safe.
 */
#pragma once

#include "source/parquet_splits.h"

struct split_offsets;

/* How many splits a file has. */
uint64_t split_offsets_count(const struct source_options *options, const struct snapshot *file,
                             uint64_t split_size);

/* These two borrow their arguments. */
struct split_offsets *split_offsets_new(const struct source_options *options,
                                        const struct snapshot *file, uint64_t split_size);
struct split_offsets *split_offsets_of_parquet(const struct source_options *options,
                                               const struct snapshot *file,
                                               const struct parquet_splits *splits);
void split_offsets_free(struct split_offsets *offsets);

/* Reads from `fd` only if the file has several splits. The result borrows from `offsets`. */
bool split_offsets_describe(struct split_offsets *offsets, uint64_t index, int fd,
                            struct split *split, struct error *error);

/* Makes a split start at `offset`. Move them in order; false if that would put them out of it. */
bool split_offsets_move(struct split_offsets *offsets, uint64_t index, uint64_t offset);

/* Stands for a split's range, without finding it. */
struct digest split_offsets_identity(const struct split_offsets *offsets, uint64_t index);
