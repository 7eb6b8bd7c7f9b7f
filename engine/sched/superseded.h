/*
 * Drops what appends have made useless, so that a log which is read after each of them does not
 * fill the cache with the results of every length that it has had.
 *
 * An output's *role* is its place in a script and in a file, which stays the same from version to
 * version. Each time that the script's inputs have grown, the outputs that had a role two sizes ago
 * are dropped, unless they have been of use since. Those of the last size stay for open files and
 * for resume.h. A mistake costs only time.
 */
#pragma once

#include "sched/task.h"

/* Says that the task's output, or for a barrier the note of its outcome, is now kept under `key`.
 */
void superseded_by(const struct task *task, struct digest key);

/* The same for a part whose records the task has stored. Any script that reads it may do that. */
void superseded_by_store(const struct task *task, struct part part, struct digest key);
