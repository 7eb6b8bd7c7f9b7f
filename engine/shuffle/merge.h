/* Merges runs. Of equal keys, the earlier run's come first. */
#pragma once

#include "shuffle/sorted_run.h"

struct merge;

/* The runs' segments and bounds must outlive it. */
struct merge *merge_new(const struct run *runs, size_t count, bool descending);
void merge_free(struct merge *merge); /* accepts NULL */

/* Gives up to BATCH_RECORDS entries, valid until the next call, and none only at the end. */
bool merge_next(struct merge *merge, struct run_entry *entries, size_t *count, struct error *error);

/* The memory that a merge needs for one of its runs. */
uint64_t merge_cost(const struct run *run);
