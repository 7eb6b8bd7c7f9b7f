/* One try at a task: sends it to a worker, hands over its inputs, and collects its output. */
#pragma once

#include "sched/task_inputs.h"

/* What MESSAGE_DONE said. The slices point into the worker's message. */
struct attempt_report {
    uint64_t records;
    struct digest digest;
    bool transient;
    uint64_t records_native, records_python, spill_bytes;
    struct slice watch;
    struct wire updates;
};

/* What MESSAGE_STORE has brought. */
struct stored_records {
    size_t node;
    uint64_t records;
    struct blob *blob;
};

struct attempt {
    struct task *task;
    unsigned number;
    bool may_refuse;
    void (*set_concurrency)(struct scheduler *scheduler,
                            uint64_t concurrency); /* for MESSAGE_CONCURRENCY */
    uint64_t (*await_room)(struct task *task);     /* for MESSAGE_ROOM */

    struct blob *output;
    struct attempt_report report;
    VECTOR(struct stored_records) stored;
    bool resumes_store, was_refused;
    bool worker_is_sound; /* it ended the task itself, well or badly, and can take another */
    size_t observed_size; /* of the watchlist of all that the worker has read so far */

    struct process *worker;
    uint64_t input_bytes; /* counted so far */
    struct task_inputs inputs;
    struct resumption resumption;
};

/* Not under the monitor. EPIPE means that the worker has gone. */
bool attempt_run(struct attempt *attempt, struct process *worker, struct error *error);
void attempt_release(struct attempt *attempt);
