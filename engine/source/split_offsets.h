/*
 * Where one file's splits begin. Spark divides a file at multiples of a size, and a split owns the
 * records that start after its first byte, up to the one that starts just past its last. The exact
 * places are found when they are first needed. Thread-safe.
 */
#pragma once

#include "reader/split.h"
#include "source/snapshot.h"

struct cuts;

/* How many splits a file has. */
uint64_t cuts_count(const struct source_options *options, const struct snapshot *file,
                    uint64_t split_size);

/* Borrows its arguments. */
struct cuts *cuts_new(const struct source_options *options, const struct snapshot *file,
                      uint64_t split_size);
void cuts_free(struct cuts *cuts);

/* Reads from `fd` only if the file has several splits. The result borrows from `cuts`. */
bool cuts_describe(struct cuts *cuts, uint64_t index, int fd, struct split *split,
                   struct error *error);

/* Makes a split start at `offset`. Move them in order; false if that would put them out of it. */
bool cuts_move(struct cuts *cuts, uint64_t index, uint64_t offset);

/* Stands for a split's range, without finding it. */
struct digest cuts_identity(const struct cuts *cuts, uint64_t index);
