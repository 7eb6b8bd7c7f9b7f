/*
 * Lets go of what has been read of a piece that is still growing, once the piece is too large for
 * the cache ever to keep. So a partition of any size, or of none, can be streamed.
 */
#pragma once

#include "dataset/engine_state.h"
#include "sched/task.h"

/* A view's place in such a piece. Zeroed, it has none. */
struct stream_place {
    struct task *task;
    uint64_t position;
};

/*
 * Says where a view is about to read, under the monitor. The view wants the task twice: for its
 * read-ahead, and as its growing piece. Gives how much of the output no reader needs any more, for
 * streamed_discard(); or 0.
 */
uint64_t streamed_advance(struct engine *engine, struct stream_place *place, struct task *task,
                          uint64_t position);

/* Neither of these is called under the monitor. `seen` is the output as it was when advancing. */
void streamed_discard(struct engine *engine, struct task *task, struct blob *output,
                      struct blob *seen, uint64_t passed);
void streamed_leave(struct engine *engine, struct stream_place *place);
