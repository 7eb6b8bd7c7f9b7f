/*
 * A job is one reader's or one action's demand for parts. It is the unit of fairness and of
 * progress, and it pins the shuffles that it reads, so that a small cache cannot make it redo them.
 * One thread at a time uses a job, through planner.h.
 */
#pragma once

#include "sched/scheduler_state.h"

struct job {
    struct scheduler *scheduler;
    struct evaluation *evaluation;
    uint64_t id;
    int64_t started;
    _Atomic uint64_t input_bytes, records_native, records_python;
    _Atomic uint64_t stored_bytes; /* read or written: see store_policy.h */

    /* Its user's. */
    struct map barriers; /* tasks */
    struct outcomes outcomes;
    _Atomic uint64_t trusted_evaluation; /* the last whose readings it found current */

    /* The monitor's. */
    size_t references; /* its user and its tasks */
    struct list member, queue_member;
    struct list ready;
    size_t running, paused;
    int64_t last_served, express_time;
    const struct step *stage;       /* of the latest task to start */
    uint64_t done, total, foreseen; /* tasks; foreseen ones are not yet asked for */
};

struct job *job_new(struct scheduler *scheduler, struct evaluation *evaluation);

/* Under the monitor. */
void job_release(struct job *job);
bool job_has_work_left(const struct job *job);
