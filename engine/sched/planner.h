/*
 * Turns the parts that a job wants into tasks: joins one that is under way, finds the output in the
 * cache, or makes a task and plans its inputs. Nothing here is called under the monitor.
 */
#pragma once

#include "sched/task.h"

/* Starts whatever it takes to make a part. The waiter only cuts hashing short. */
struct task *planner_want(struct job *job, struct part part, bool streams,
                          const struct waiter *waiter);
void planner_leave(struct job *job, struct task *task);

/* Plans a task again after task_restart(), and gives up the want that came with that. */
void planner_replan(struct task *task);

/* Waits for a task to end. The output is the task's. */
struct blob *planner_await(struct job *job, struct task *task, const struct waiter *waiter,
                           struct error *error);

/* The job's user is finished with it, and has left its tasks. Those that others want go on. */
void planner_close_job(struct job *job);
