/* What jobs, tasks and runners share. */
#pragma once

#include "base/list.h"
#include "sched/backend.h"
#include "sched/monitor.h"
#include "sched/result_cache.h"
#include "sched/zygote.h"
#include "source/live/live_store.h"

struct counters {
    _Atomic uint64_t partitions_computed, input_bytes_read, cache_hits, cache_misses, spill_bytes,
        records_native, records_python, task_retries, stored_blocks_read, stored_blocks_written;
};

struct scheduler {
    const struct engine_options *options;
    struct zygote *zygote;
    struct backend *backend;
    _Atomic uint64_t concurrency; /* tasks at once: --workers, or what a cluster says */
    struct result_cache results;
    struct live_store live;
    struct counters counters;
    void (*replan)(struct task *task); /* planner_replan(), for the runners beneath it */

    struct monitor monitor; /* guards the rest */
    struct map tasks;       /* by identity: those that others may join */
    struct list jobs;       /* oldest first */
    struct list queue;      /* of jobs that have a ready task */
    struct list placed;     /* the tasks that are running */
    struct task *express;   /* the one of them that may be pre-empted, or NULL */
    struct list idle_runners, busy_runners;
    size_t running, paused, runner_count;
    uint64_t last_serial;
    bool has_starvation_timer;
};
