/*
 * A task makes one part. It lives while anyone wants it: a reader, or a task that needs its output.
 * When the last of them leaves it is cancelled, and stops wanting its own inputs.
 *
 *     PLANNING -> WAITING -> READY -> RUNNING -> DONE or FAILED
 *
 * A pre-empted task goes back to READY. One that is too far ahead of its readers is paused: it
 * stays RUNNING and keeps its worker, but gives up its place and later queues for another.
 *
 * One that fails after reading what was stored without being asked goes back to PLANNING, to fail
 * just as it would have otherwise.
 *
 * A cache hit goes from PLANNING to DONE. A task for PART_ALL is the barrier of a shuffle: it is
 * never cached, and keeps its inputs' outputs pinned. Everything here is called under the monitor.
 */
#pragma once

#include "graph/stage.h"
#include "sched/store_policy.h"

enum task_state {
    TASK_PLANNING,
    TASK_WAITING,
    TASK_READY,
    TASK_RUNNING,
    TASK_DONE,
    TASK_FAILED
};

struct task {
    struct job *job; /* the first to want it */
    struct part part;
    struct digest identity;
    uint64_t serial;

    /* Fixed once it is planned. There is an input for each stored node of the stage. */
    struct stage stage;
    VECTOR(struct task *) inputs;
    struct store_plan stores;
    bool reads_stores, avoids_stores;
    enum {
        APART_NOT_ASKED,
        APART_AWAITED, /* its inputs are tasks that store steps for it, and it is then planned again
                        */
        APART_DONE
    } apart;

    enum task_state state;
    size_t wants, missing_inputs;
    VECTOR(struct task *) dependents; /* that wait for it */
    struct list member;               /* in its job's ready list, or among the placed */
    struct process *worker;           /* while it runs; killed to cancel it */
    int64_t placed_at;                /* 0 while it has no place */
    pthread_cond_t *paused;           /* while it is, what its runner sleeps on */
    uint64_t room;                    /* how much it may write, if it streams */
    bool cancelled, preempted;
    bool doomed;      /* an input has failed, and it waits to see whether an earlier block does */
    bool counted;     /* in its job's total */
    bool awaited;     /* a reader has come to it, and may be asleep until it grows or ends */
    bool streams;     /* a reader takes its output as it grows */
    bool exposed;     /* and has taken some */
    bool catching_up; /* a new attempt is yet to be compared with the output that was exposed */
    bool misnamed; /* made from other bytes than its key stands for. Its runner's until it ends */
    struct blob *output;
    struct error *failure;
};

/* Wanted once, and open to be joined unless it is run for its effects. */
struct task *task_new(struct job *job, struct part part, struct digest identity);
void task_unwant(struct task *task);

/* One that is done already, and that nobody else will find. It takes over the reference. */
struct task *task_new_done(struct job *job, struct part part, struct blob *output);

/* Takes a running task back to PLANNING. The caller then wants it once more. */
void task_restart(struct task *task);

/* Kills the worker of a running task. Whoever runs it still ends it. */
void task_cancel(struct task *task);

/* The same, but whoever runs it then hands it to task_requeue(). */
void task_preempt(struct task *task);
void task_requeue(struct task *task);

/* Takes it off its job's ready list, and sends the job to the back of the queue. */
void task_dequeue(struct task *task);

/* The condition is signalled when the task is resumed, which cancelling it does too. */
void task_pause(struct task *task, pthread_cond_t *condition);
void task_resume(struct task *task);

/* Raises `room`. A paused task that may then go on becomes ready. */
void task_allow(struct task *task, uint64_t room);

/* Lets nobody else join it. */
void task_withdraw(struct task *task);

/* Takes over one want of the input. */
void task_add_input(struct task *task, struct task *input);

/* Ends planning. */
void task_submit(struct task *task);

/* The first takes over the reference. Either frees a task that nobody wants any more. */
void task_succeed(struct task *task, struct blob *output);
void task_fail(struct task *task, const struct error *error);

static inline bool task_has_ended(const struct task *task) {
    return task->state >= TASK_DONE;
}

static inline bool task_is_killed(const struct task *task) {
    return task->cancelled || task->preempted;
}

static inline bool task_is_barrier(const struct task *task) {
    return task->part.partition == PART_ALL;
}

static inline bool task_needs_worker(const struct task *task) {
    return !task_is_barrier(task) || task->job->scheduler->backend->keeps_shuffles;
}

/* Where its output is cached. Needs no lock. */
static inline enum storage_level task_level(const struct task *task) {
    return step_level(task->part.step) ?: STORAGE_MEMORY_AND_DISK;
}
