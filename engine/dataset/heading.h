/*
 * A heading is the one record that every piece of a file is rendered by: the first of a dataset,
 * whose keys are a CSV file's columns, or a table's schema. A version remembers those it has found.
 */
#pragma once

#include "dataset/version.h"
#include "sched/job.h"

/* As far as it has been looked for. */
struct heading {
    uint64_t partition;  /* all before it are empty */
    struct slice record; /* encoded, and the version's; empty until one is found there */
};

/* How hard to look for it. */
struct header_search {
    bool in_cache;
    struct job *job; /* if given, compute it */
    const struct waiter *waiter;
};

/*
 * Looks in the partitions before `end` of a step that gives one record in each, or none.
 * Sets `heading` on failure too.
 */
bool heading_find(struct heading *heading, struct version *version, struct step *step, uint64_t end,
                  struct header_search search, struct error *error);
