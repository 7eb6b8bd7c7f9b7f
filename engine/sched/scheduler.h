/*
 * The scheduler's life. This is the order of the folder, and a file uses only those below it:
 *
 *   scheduler        starts and stops the rest
 *   local_backend    workers on this machine
 *   spark_backend    workers that stand for a Spark cluster
 *   readahead        reads a sequence of parts in order, and keeps ahead of the reader
 *   planner          turns a wanted part into tasks: decides between cache and compute
 *   runner           gives tasks to workers, and tries again when one dies
 *   admission        decides which ready task may run
 *   trace            notes the processor time of tasks, for the benchmark
 *   task_result      describes an output and caches it
 *   attempt          talks to a worker during a task
 *   superseded       drops what appends have made useless
 *   task_inputs      hands a worker the splits and blobs that it asks for
 *   task_message     describes a task to a worker
 *   resume           finds the output that a block had before it grew
 *   task             counts who wants each task, and passes on results, failures and cancellation
 *   store_policy     which steps are stored without being asked
 *   job              one reader's or one action's demand
 *   scheduler_state  what all of those share
 *   backend          where workers come from
 *   result_cache     finished outputs, and when they still hold
 *   child_process    one driver or worker
 *   evaluation       one pass through a script: its steps, and what they were made from
 *   output_meta      what is known about an output besides its bytes
 *   zygote           the process that the others are forked from
 *   log              what a script prints
 *   monitor          the one lock
 */
#pragma once

#include "sched/scheduler_state.h"

bool scheduler_init(struct scheduler *scheduler, const struct engine_options *options,
                    struct error *error);

/* Fails every wait and ends every task. */
void scheduler_stop(struct scheduler *scheduler);

/* Once it is stopped, its jobs are closed and the monitor's threads have finished. */
void scheduler_release(struct scheduler *scheduler);
