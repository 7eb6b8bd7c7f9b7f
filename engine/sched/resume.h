/*
 * Makes a task over a block that has grown cost only the records that are new. It applies where a
 * stage takes one split's records one at a time. The task is given the output that the block had
 * before, and reads on from where that ended:
 *
 * - One that *writes* its records starts with a copy of that output.
 * - One that *merges* them (a scatter, a count, a fold) takes it up as its state.
 *
 * Either way the output is the one that reading the whole block gives, and is cached under the same
 * key, so no answer depends on what was read before. A worker that cannot make sure of that fails
 * with EAGAIN, and the task is tried again from the start.
 */
#pragma once

#include "sched/task.h"
#include "source/splits/growth.h"

/* Zeroed, the split is read from its start. */
struct resumption {
    struct blob *earlier;      /* an output */
    size_t node;               /* whose it is */
    struct split_extent split; /* what it was made from */
};

/* Looks for an earlier output of one of the task's nodes. May read the split's file. */
bool resume_find(struct resumption *resumption, const struct task *task, size_t node);
void resume_release(struct resumption *resumption);

/* Hashes a split that may grow, which a task that stopped early has not done. */
void resume_prepare(const struct task *task);

/* Says that a node's output has been cached under `key`. */
void resume_remember(const struct task *task, size_t node, struct digest key);
