/* The worker's half of sched/resume.h: going on from what a block gave before it grew. */
#pragma once

#include "exec/worker_task.h"
#include "work/output.h"

/*
 * If the task's root, or the scatter beneath it, has an earlier output, copies that to `output` and
 * adds to `records`, or sets the state that the root goes on from. It fails with EAGAIN for a state
 * that may have changed by being stored.
 */
bool earlier_output_take_up(struct task *task, struct output *output, uint64_t *records,
                            struct error *error);
