/*
 * A fence is the first key of a segment of a run, kept in the shuffle file's metadata. Together
 * they are a sample of all keys, from which every gather works out the same bounds between
 * partitions.
 */
#pragma once

#include "shuffle/shuffle.h"
#include "shuffle/sorted_run.h"

/* Adds the fence of the segment that starts with this entry. */
bool fences_add(struct buffer *metadata, struct run_entry entry, bool starts_run,
                struct arena *arena, struct error *error);

struct fences;

/* The shuffle file must outlive them. */
struct fences *fences_new(const struct shuffle_file *file, struct error *error);
void fences_free(struct fences *fences); /* accepts NULL */

typedef VECTOR(struct run) run_vector;

/* Adds the part of each run that belongs to the gather's partition, in input order. */
bool fences_select(struct fences *fences, const struct shuffle *shuffle, run_vector *runs,
                   struct error *error);
