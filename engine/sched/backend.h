/*
 * Where tasks are computed: in workers on this machine (local_backend.c), or on Apache Spark
 * (spark_backend.c). Either speaks the workers' protocol, so planning, caching and cancelling are
 * the same for both.
 */
#pragma once

#include "graph/stage.h"
#include "sched/child_process.h"

struct task;

struct backend {
    /* A shuffle's map side is then one task, whose output only names data that stays out there. */
    bool keeps_shuffles;

    /* Whether a part is a task of its own, whose output comes here. */
    stage_boundary *is_stored;

    /* A worker for the tasks of one evaluation. */
    struct process *(*start_worker)(struct backend *backend, struct evaluation *evaluation,
                                    struct error *error);

    /* Appends to MESSAGE_TASK what else its workers must know. May be NULL. */
    void (*extend_task)(struct backend *backend, const struct task *task, struct buffer *out);

    /* Once its workers have been freed. */
    void (*free)(struct backend *backend);
};
