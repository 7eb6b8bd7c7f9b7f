/*
 * Stores a node's records as they pass (sched/store_policy.h). Nothing that goes wrong with that
 * fails the task. It gives up on records that would not come back exactly, and on those that take
 * less time to compute than their size is worth.
 */
#pragma once

#include "exec/worker_task.h"

/* The records that `open` gives for a node that has an order. */
struct stream *store_stream(struct node *node,
                            struct stream *(*open)(struct node *, struct error *),
                            struct error *error);

/* Once the streams have been freed: sends what came of each order, if the task has succeeded. */
void stores_finish(struct task *task, bool succeeded);
