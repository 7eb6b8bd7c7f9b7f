/* Hands a worker the splits and blobs that it asks for, and checks each split once it was read. */
#pragma once

#include "sched/resume.h"

struct task_inputs {
    const struct task *task;
    struct process *worker;
    const struct resumption *resumption;
    struct parcel parcel;
    bool confirmed;     /* some split has been */
    bool misnamed;      /* as for the task */
    size_t *times_open; /* for each node */
    bool failed;        /* which outranks whatever the worker makes of that */
    struct error failure;
    struct split_diagnostics diagnostics;
};

void task_inputs_init(struct task_inputs *inputs, const struct task *task, struct process *worker,
                      const struct resumption *resumption);
void task_inputs_release(struct task_inputs *inputs);

/* MESSAGE_OPEN and MESSAGE_CLOSE. They fail only if the worker does. */
bool task_inputs_open(struct task_inputs *inputs, struct wire *in, struct error *error);
bool task_inputs_close(struct task_inputs *inputs, struct wire *in, struct error *error);

/* Queues the worker's message, or the blob of the stage's first node if it has one; and sends all.
 */
bool task_inputs_add(struct task_inputs *inputs, struct error *error);
bool task_inputs_add_first(struct task_inputs *inputs, struct error *error);
bool task_inputs_flush(struct task_inputs *inputs, struct error *error);

/* Answers a request with one blob. */
bool task_inputs_send(struct task_inputs *inputs, const struct blob *blob, struct error *error);

/* Checks the splits that the worker left open, and tells the evaluation of the diagnostics. */
void task_inputs_close_all(struct task_inputs *inputs);
