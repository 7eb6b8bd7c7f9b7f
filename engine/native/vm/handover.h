/*
 * Finds out when a kernel is losing to CPython, or would be faster in two parts.
 *
 * Code that is mostly call-outs shows that in its counts. For all else there is a trial: if running
 * them twice cannot show, CPython rehearses the records that the machine has just
 * done, and its results are thrown away. A rehearsal stops once it has taken as long as the machine
 * did, and trials grow rarer each time that the machine wins.
 */
#pragma once

#include "native/scan/scan.h"
#include "native/vm/activation.h"

/* For the running task. Objects are weighed otherwise than the machine's values, so a task whose
 * memory may decide something must not depend on trials: see shuffle/combine.c. */
extern struct trials {
    bool are_allowed;
    bool have_mattered; /* a function runs in CPython for what this or an earlier task has found */
} trials;

/* For one stream. Start with only the first three set. */
struct handover {
    const struct kernel_options *options;
    struct contest *contest;
    struct scan *scan;         /* if that is its input */
    int64_t began, batch_time; /* of the latest run, and of all the runs on this input batch */
    unsigned untimed, batches; /* so many batches go by for each that is timed; and all so far */
    uint64_t call_outs;        /* before this batch */
    bool knows_fan_out;
    uint32_t plain_inputs; /* a bit for each step whose latest record was seen to be plain */
};

/* The same records, but one at first and then ever more, so that no trial comes too late. */
struct stream *handover_ramp(struct stream *input);

/* Around each run of the machine. */
void handover_begin_run(struct handover *handover);
void handover_end_run(struct handover *handover, struct activation *activation);

/* Once an input batch is done, and still valid: whether the steps are to be planned again. */
bool handover_review(struct handover *handover, struct activation *activation,
                     struct verdict *verdict);
