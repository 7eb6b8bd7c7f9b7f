/* Where the last whole record of a live file ends. What follows it is still being written. */
#pragma once

#include "source/snapshot.h"
#include "source/source.h"

/*
 * Sets the snapshot's size, and what it says of the last record. Reads only what is new since it
 * was last asked about the same text.
 */
bool live_end_find(struct snapshot *snapshot, const struct source_options *options,
                   struct error *error);

/* When, by clock_wall(), a source will have more records though no file changes; or 0. */
int64_t live_end_moves_at(const struct source *source);
