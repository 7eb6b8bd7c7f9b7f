/*
 * A program that goes through the parts would pay at each for all of the dataset: to check its
 * inputs, and to find its shuffles. So for a second, a pass that examines the parts goes by one
 * check, and the shuffles stay pinned. One that opens them keeps its version (part_readers.h).
 */
#pragma once

#include "dataset/version.h"
#include "sched/job.h"

/* Under the monitor. Whether this opens a later part than the last, soon enough to need no check.
 */
bool part_pass_continue(struct version *version, struct pass_step step);

/* Under the monitor, once the version has been found current. */
void part_pass_begin(struct version *version, struct pass_step step);

/* planner_close_job(), for a job that has computed a whole part. It may be put off. */
void part_pass_close_job(struct version *version, struct job *job);
