/*
 * The input of a pipeline that can read chunks of columns. For each chunk, in turn:
 *
 *     bounds          rules it out by its columns' least and greatest values, if it can
 *     selection       leaves out the rows that give nothing, by their codes
 *     tally_rows      runs one row for all that are alike, if the consumer only counts or adds them
 *     lane_rows       runs the rest, and builds no record that is not needed
 *
 * Beneath them, region_results works out once for each code what depends on one field alone.
 */
#pragma once

#include "native/vm/lanes.h"

struct scan;

/* Takes the input, which may give chunks. Without `externals_are_fixed`, nothing that uses one is
 * done ahead of its turn. `refusals` lasts from task to task, and counts tallies that were in vain.
 */
struct scan *scan_new(struct stream *input, struct activation *activation, bool externals_are_fixed,
                      size_t *refusals);

/* Freeing it frees the scan. Its demand is that of the pipeline's consumer. */
struct stream *scan_stream(struct scan *scan);

/* Whether the latest batch holds rows that only the lanes below can read. */
bool scan_has_rows(const struct scan *scan);

/* For the batch's records from `first` on. */
struct lanes *scan_lanes(struct scan *scan, size_t first, struct arena *arena);

/* Makes some of the batch's records real. False if a column could not be read, now or in lanes. */
bool scan_build(struct scan *scan, size_t first, size_t count, struct error *error);

/* From the next batch on, all records are real. */
void scan_build_always(struct scan *scan);
