/*
 * Where one file's splits begin. Spark divides a file at multiples of a size, and a split owns the
 * records that start after its first byte, up to the one that starts just past its last. The exact
 * places are found when they are first needed. Thread-safe.
 */
#pragma once

#include "source/splits/parquet_splits.h"

enum {
    SPLIT_MOST_BYTES = 32 << 20,
    SPLIT_SMALLEST_BLOCK = 64 << 10 /* the places of the grid are all multiples of this */
};

#define SPLIT_NO_CUT UINT64_MAX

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

/* Other places for the same file: where its first split begins, and what each later one is past. */
struct cuts {
    uint64_t begin;
    VECTOR(uint64_t) after;
    bool are_fixed; /* they will be the same when the file has grown */
};

struct split_offsets *split_offsets_at(const struct split_offsets *original,
                                       const struct cuts *cuts);
void split_offsets_free(struct split_offsets *offsets);

/* Reads from `fd` only if the file has several splits. The result borrows from `offsets`. */
bool split_offsets_describe(struct split_offsets *offsets, uint64_t index, int fd,
                            struct split *split, struct error *error);

/* The same without the range, and as if the file were not compressed. */
bool split_offsets_describe_text(struct split_offsets *offsets, int fd, struct split *split,
                                 struct error *error);

/* Once either has been called: where a CSV file's data starts, and for other formats 0. */
uint64_t split_offsets_rows_begin(const struct split_offsets *offsets);

uint64_t split_offsets_splits(const struct split_offsets *offsets);
const struct source_options *split_offsets_options(const struct split_offsets *offsets);

/* The place that a split's first record starts past. Beyond the last split, SPLIT_NO_CUT. */
uint64_t split_offsets_after(const struct split_offsets *offsets, uint64_t index);

/* Where the last split ends. */
uint64_t split_offsets_end(const struct split_offsets *offsets);

/* Whether the file is text that may be read from the start of any record, and is not tiny. */
bool split_offsets_are_free(const struct split_offsets *offsets);

/*
 * Makes a split start at `offset`, or with the number after the last, makes that end there. Move
 * them in order; false if that would put them out of it.
 */
bool split_offsets_move(struct split_offsets *offsets, uint64_t index, uint64_t offset);

/* Stands for a split's range, without finding it. */
struct digest split_offsets_identity(const struct split_offsets *offsets, uint64_t index);
