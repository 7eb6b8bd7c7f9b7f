/*
 * Makes a task over a split that has grown or moved cost only the bytes that are new to it. It
 * applies where a stage takes one split's records one at a time, and has two forms:
 *
 * - A task that *writes* its records reads the split range by range and reports a mark after each.
 *   The next one copies the output between the marks that lie within its own split:
 *
 *       earlier    |  a  |  b  |  c  | d|
 *       later        |new|  b  |  c  | d| new |
 *
 *   One that wants only its first records has marks for the ranges before those.
 *
 * - A task that *merges* them (a scatter, a count, a fold) takes up the earlier output as its state
 *   and goes on from there. That needs a split whose start stays put, so it reads sections.
 *
 * Either way the output is the one that reading the whole split gives, and is cached under the same
 * key, so no answer depends on what was read before. A worker that cannot make sure of that fails
 * with EAGAIN, and the task is tried again without reuse.
 */
#pragma once

#include "sched/task.h"

/* The split that an output was made from. */
struct split_extent {
    struct digest key;
    uint64_t begin, end;
    bool is_closed; /* its last record is whole */
};

/* Zeroed, the split is read whole and leaves no marks. */
struct reuse {
    struct buffer ranges; /* the end of MESSAGE_TASK */
    VECTOR(struct blob *) earlier;

    struct part split;
    struct digest name;         /* of the note that is to hold the marks */
    struct split_extent extent; /* whose key comes later */
    struct buffer marks;        /* from MESSAGE_MARKS */
};

/* May read the split's file. Without `may_copy`, it only arranges for marks. */
void reuse_plan(struct reuse *reuse, const struct task *task, bool may_copy);

/* Marks are of use only under a key, which a task that stopped early has not found. */
void reuse_hash_split(const struct reuse *reuse);

/* Keeps the marks of an output that has been cached under `key`. */
void reuse_remember(const struct reuse *reuse, const struct task *task, struct digest key);

void reuse_release(struct reuse *reuse);
