/*
 * A task that reads its one split range by range, and takes some of them from earlier outputs. This
 * is the worker's half of sched/reuse.h.
 */
#pragma once

#include "exec/worker_task.h"
#include "work/output.h"

/* Runs the stage once, over the task's current range, and adds to the count of records. */
struct stage_writer {
    bool (*write)(void *context, struct error *error);
    void *context;
    struct output *output;
    uint64_t *records;
};

/* For a task that has ranges. */
bool task_ranges_write(struct task *task, struct stage_writer *writer, struct error *error);
