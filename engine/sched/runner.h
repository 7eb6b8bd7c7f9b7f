/*
 * Runners are threads that each keep one worker and give it tasks.
 * Everything here is called under the monitor.
 */
#pragma once

#include "sched/scheduler_state.h"

/* Starts as many ready tasks as may run. */
void runners_dispatch(struct scheduler *scheduler);

/* Starts workers for a script that is still running, if there are idle cores to do it on. */
void runners_expect(struct scheduler *scheduler, struct evaluation *evaluation, uint64_t count);

void runners_stop(struct scheduler *scheduler);

/* Appends each worker's pid, after a space. */
void runners_list_pids(struct scheduler *scheduler, struct buffer *out);
