/*
 * A job is one reader's or one action's demand for parts. It is the unit of fairness and of
 * progress, and it pins the shuffles that it reads, so that a small cache cannot make it redo them.
 * One thread at a time uses a job, and not under the monitor.
 */
#pragma once

#include "sched/scheduler.h"

struct task;

struct job {
    struct scheduler *scheduler;
    struct script_run *run;
    uint64_t id;
    int64_t started;
    _Atomic uint64_t input_bytes, records_native, records_python;

    /* Its user's. */
    struct map barriers; /* tasks */
    struct outcomes outcomes;
    uint64_t trusted_run; /* the last whose readings it found current */

    /* The monitor's. */
    size_t references; /* its user and its tasks */
    struct list link, queue_link;
    struct list ready;
    size_t running;
    int64_t last_served;
    const struct step *stage;       /* of the latest task to start */
    uint64_t done, total, foreseen; /* tasks; foreseen ones are not yet asked for */
};

struct job *job_new(struct scheduler *scheduler, struct script_run *run);

/* Its user is finished with it, and has left its tasks. Those that others want go on. */
void job_close(struct job *job);

/* Under the monitor. */
void job_release(struct job *job);
bool job_has_work_left(const struct job *job);

/* Starts whatever it takes to make a part. The waiter only cuts hashing short. */
struct task *job_want(struct job *job, struct part part, bool streams, const struct waiter *waiter);
void job_leave(struct job *job, struct task *task);

/* Waits for a task to end. The output is the task's. */
struct blob *job_await(struct job *job, struct task *task, const struct waiter *waiter,
                       struct error *error);
