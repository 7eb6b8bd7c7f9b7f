/* One try at a task: sends it to a worker, hands over its inputs, and collects its output. */
#pragma once

#include "sched/child_process.h"
#include "sched/task.h"

/* What MESSAGE_DONE said. The slices point into the worker's message. */
struct attempt_report {
    uint64_t records;
    struct digest digest;
    bool transient;
    uint64_t records_native, records_python, spill_bytes;
    struct slice watch;
    struct wire updates;
};

struct attempt {
    struct task *task;
    unsigned number;

    struct blob *output;
    struct attempt_report report;
    bool worker_is_sound; /* it ended the task itself, well or badly, and can take another */

    struct process *worker;
    uint64_t input_bytes; /* counted so far */
    size_t *times_open;   /* for each node */
    bool spoilt;          /* an input failed, which outranks whatever the worker makes of that */
    struct error input_error;
};

/* Not under the monitor. EPIPE means that the worker has gone. */
bool attempt_run(struct attempt *attempt, struct process *worker, struct error *error);
void attempt_release(struct attempt *attempt);
