/*
 * Decides which ready task may run. With N for --workers, there are 3N places:
 *
 *     N         go to the jobs with the fewest tasks running
 *     2N - 1    are spare, one each for jobs that get no turn because the tasks above go on and on
 *     1         is the express place, for when the spare ones are all taken too
 *
 * Only the express place is ever taken back: its task is killed and queued again once a job that
 * has had much less of it is waiting. So endless tasks cannot starve a short job, nor multiply the
 * workers. The weakness is that a long job among endless ones repeats its work several times.
 *
 * Everything here is called under the monitor.
 */
#pragma once

#include "sched/task.h"

enum {
    PLACES_PER_WORKER = 3
};

/* Takes a task from its job's ready list and gives it a place. NULL if none may start now. */
struct task *admission_next(struct scheduler *scheduler);

/* Gives up the task's place, if it has one. */
void admission_leave(struct task *task);

/* Whether the mere passing of time may let a task start. If so, review now and then. */
bool admission_may_starve(struct scheduler *scheduler);
void admission_review(struct scheduler *scheduler);
