/*
 * What jobs, tasks and runners share. The parts, from the caller down:
 *
 *   readahead.c      reads a sequence of parts in order, with read-ahead
 *   job.c       turns a wanted part into tasks: decides between cache and compute
 *   task.c      counts who wants each task, and passes on results, failures and cancellation
 *   runner.c    gives ready tasks to workers, fairly, and tries again when one dies
 *   attempt.c   talks to a worker during a task
 *   backend.h   says where workers come from
 *   task_result.c    describes an output and caches it
 */
#pragma once

#include "base/list.h"
#include "sched/backend.h"
#include "sched/monitor.h"
#include "sched/result_cache.h"
#include "sched/zygote.h"

struct counters {
    _Atomic uint64_t partitions_computed, input_bytes_read, cache_hits, cache_misses, spill_bytes,
        records_native, records_python, task_retries;
};

struct scheduler {
    const struct engine_options *options;
    struct zygote *zygote;
    struct backend *backend;
    _Atomic uint64_t slots; /* tasks at once: --workers, or what a cluster says */
    struct result_cache results;
    struct counters counters;

    struct monitor monitor; /* guards the rest */
    struct map tasks;       /* by identity: those that others may join */
    struct list jobs;       /* oldest first */
    struct list queue;      /* of jobs that have a ready task */
    struct list idle_runners, busy_runners;
    size_t running, runner_count;
    uint64_t last_serial;
    bool pacing; /* a thread is watching for jobs that starve */
};

bool scheduler_init(struct scheduler *scheduler, const struct engine_options *options,
                    struct error *error);

/* Fails every wait and ends every task. */
void scheduler_stop(struct scheduler *scheduler);

/* Once it is stopped, its jobs are closed and the monitor's threads have finished. */
void scheduler_release(struct scheduler *scheduler);
