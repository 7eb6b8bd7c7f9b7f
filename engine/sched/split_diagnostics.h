/*
 * The diagnostics (reader/diagnostic.h) of any number of splits. A task's output carries those of
 * all the splits beneath it, into the cache and out again, and an evaluation gathers those of the
 * outputs that it uses. Zeroed, it is empty. It has no lock.
 */
#pragma once

#include "base/map.h"
#include "source/source.h"

struct split_diagnostics {
    struct buffer encoded; /* for each split: its identity, its key, its diagnostics */
    struct map offsets;    /* into `encoded`, plus one, by identity and by key */
};

void split_diagnostics_release(struct split_diagnostics *all);

/* Of two lists for one split the longer stays, since a reader may have stopped early. */
void split_diagnostics_add(struct split_diagnostics *all, struct source *source, uint64_t split,
                           struct slice diagnostics);
void split_diagnostics_merge(struct split_diagnostics *all, struct slice encoded);

/* One split's, for diagnostic_take(); valid until `all` changes. */
struct slice split_diagnostics_find(const struct split_diagnostics *all, struct source *source,
                                    uint64_t split);

/* The same among encoded ones, for the split that had this key. */
struct slice split_diagnostics_of_key(struct slice encoded, struct digest key);
