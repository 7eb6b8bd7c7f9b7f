/*
 * What one range of a split has added to a task's output. The worker reports a mark for each, and
 * the daemon hands them back to a later task over much the same bytes, which then copies that part
 * of the output and does not read the range again (sched/reuse.h).
 */
#pragma once

#include "base/wire.h"

struct mark {
    uint64_t begin, end; /* in the file */
    uint64_t from, to;   /* in the output */
    uint64_t records;
    struct slice diagnostics; /* whose lines count from `begin` */
};

void mark_put(const struct mark *mark, struct buffer *out);

/* False at the end, or if it is malformed. The diagnostics point into the wire's bytes. */
bool mark_take(struct mark *mark, struct wire *in);
