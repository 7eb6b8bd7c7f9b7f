/* Turns what a task made into its output: checked, labelled and cached. Not under the monitor. */
#pragma once

#include "sched/attempt.h"

/* Both give a reference. */
struct blob *finish_task(struct attempt *attempt, struct error *error);
struct blob *finish_barrier(struct task *barrier, struct error *error);
