/* Turns what a task made into its output: checked, described and cached. Not under the monitor. */
#pragma once

#include "sched/attempt.h"

/* Both give a reference. */
struct blob *task_result_of_task(struct attempt *attempt, struct error *error);
struct blob *task_result_of_barrier(struct task *barrier, struct error *error);
