/*
 * Runners are threads that each keep one worker and give it tasks.
 *
 * At most --workers tasks run at once, and a free place goes to the job with the fewest running. A
 * task is never pre-empted, so a job that has had none for a while gets one place beyond the limit:
 * endless tasks cannot starve a short job. The price is more processes than cores while they last.
 *
 * Everything here is called under the monitor.
 */
#pragma once

#include "sched/scheduler_state.h"

/* Starts as many ready tasks as may run. */
void runners_dispatch(struct scheduler *scheduler);
void runners_stop(struct scheduler *scheduler);

/* Appends each worker's pid, after a space. */
void runners_list_pids(struct scheduler *scheduler, struct buffer *out);
