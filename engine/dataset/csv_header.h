/* Finds a dataset's first record, which fixes the header and the columns of its CSV file. */
#pragma once

#include "dataset/resolved_target.h"
#include "sched/job.h"

/* The first record of a step, as far as it has been looked for. */
struct csv_header {
    uint64_t partition;                 /* all before it are empty */
    struct step *first_render, *render; /* NULL until a record is found there */
};

/* How hard to look for it. */
struct header_search {
    bool in_cache;
    struct job *job; /* if given, compute it */
    const struct waiter *waiter;
};

/* Looks in the partitions before `end`. Sets `head` on failure too. */
bool csv_header_find(struct csv_header *head, const struct resolved_target *resolved,
                     uint64_t render_option, uint64_t end, struct header_search search,
                     struct error *error);
