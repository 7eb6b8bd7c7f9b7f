/*
 * Reads a sequence of parts, mostly in order, and keeps the workers busy ahead of the reader.
 * It holds the tasks of a window that starts at the reader's position, and no others.
 */
#pragma once

#include "sched/planner.h"

struct readahead {
    struct job *job;
    uint64_t count;
    struct part (*part_at)(void *context, uint64_t index);
    void *context;
    bool streams; /* outputs are read while they grow */
    bool eager;   /* all of them will be read, so the window starts wide */

    uint64_t first;
    uint64_t position; /* the reader's, within that part's output */
    VECTOR(struct task *) window;
    uint64_t streak; /* parts read one after another */
    bool small;      /* the last of them was */
};

/* Moves the window. The task is the readahead's. */
struct task *readahead_seek(struct readahead *readahead, uint64_t index,
                            const struct waiter *waiter);

/*
 * Where outputs stream, says how far the reader is in the first: tasks write only a little further
 * than that. `growing`, unless NULL, is a task outside the window that the reader takes it from.
 */
void readahead_advance(struct readahead *readahead, uint64_t position, struct task *growing);

/* Starts the parts that follow: more of them, the longer the reader has kept going. */
void readahead_fill(struct readahead *readahead, const struct waiter *waiter);

/* Leaves every task. It may be used again. */
void readahead_stop(struct readahead *readahead);
