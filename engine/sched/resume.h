/*
 * Makes a task over a block that has grown cost only the records that are new. It applies where a
 * stage takes one split's records one at a time. The task is given the output that the block had
 * before, and reads on from where that ended:
 *
 * - One that *writes* its records starts with a copy of that output.
 * - One that *merges* them (a scatter, a count, a fold) takes it up as its state.
 * - One that has no such output, but is to store a step (store_policy.h), does the first for that.
 *
 * The output is the one that reading the whole block gives, and is cached under the same
 * key, so no answer depends on what was read before. A worker that cannot make sure of that fails
 * with EAGAIN, and the task is tried again from the start.
 */
#pragma once

#include "sched/task.h"
#include "source/splits/growth.h"

/* The task's own, or the stored records of one of its nodes. */
struct task_output {
    size_t node;
    bool is_store;
};

static inline struct task_output task_own_output(const struct task *task) {
    return (struct task_output){task->stage.nodes.count - 1, false};
}

/* Zeroed, the split is read from its start. */
struct resumption {
    struct blob *earlier;
    struct task_output output; /* that it is */
    struct split_extent split; /* what it was made from */
};

/* May read the split's file. */
void resume_find(struct resumption *resumption, const struct task *task);

/* Whether a node gets all of its records. One beneath an earlier output gets only the new ones. */
static inline bool resume_is_whole(const struct resumption *resumption, size_t node) {
    return !resumption->earlier || (resumption->output.is_store && node >= resumption->output.node);
}

void resume_release(struct resumption *resumption);

/* Hashes a split that may grow, which a task that stopped early has not done. */
void resume_prepare(const struct task *task);

/* Says that an output has been cached under `key`. */
void resume_remember(const struct task *task, struct task_output output, struct digest key);
