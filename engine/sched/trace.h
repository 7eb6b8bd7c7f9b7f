/*
 * For working out what more cores could gain. With RDDFS_TRACE=FILE in the daemon's environment,
 * each task that has run adds a line to that file: its job, its own number, the processor time that
 * it took in nanoseconds, and the numbers of the tasks that it waited for.
 */
#pragma once

#include "sched/task.h"

/* The processor time that a runner and its worker have used, as last noted. Zeroed, it is new. */
struct trace {
    int64_t thread, worker;
    pid_t pid;
};

/* On the runner's thread, once the task has its output. `worker` may be NULL. */
void trace_task(struct trace *trace, const struct task *task, const struct process *worker);
