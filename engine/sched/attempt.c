#include "sched/attempt.h"

#include "sched/task_message.h"

static struct scheduler *scheduler_of(const struct attempt *attempt) {
    return attempt->task->job->scheduler;
}

static bool send_task(struct attempt *attempt, struct error *error) {
    struct monitor *monitor = &scheduler_of(attempt)->monitor;
    struct task *task = attempt->task;

    /* What a reader has seen of an earlier attempt stands until this one has caught up. */
    monitor_lock(monitor);
    bool streams = task->streams;
    task->catching_up = task->exposed;
    if (!task->exposed) {
        blob_release(task->output);
        task->output = blob_retain(attempt->output);
    }
    monitor_unlock(monitor);

    if (!task_inputs_add_first(&attempt->inputs, error))
        return false;
    task_message_write(task, attempt->number, streams, attempt->may_refuse, &attempt->resumption,
                       &attempt->worker->message);
    return task_inputs_add(&attempt->inputs, error) && task_inputs_flush(&attempt->inputs, error);
}

static bool on_earlier(struct attempt *attempt, struct wire *in, struct error *error) {
    (void)in;
    return attempt->resumption.earlier
               ? task_inputs_send(&attempt->inputs, attempt->resumption.earlier, error)
               : process_fail_malformed(error);
}

static bool on_store(struct attempt *attempt, struct wire *in, struct error *error) {
    const struct task *task = attempt->task;
    struct stored_records stored = {.node = wire_below(in, task->stage.nodes.count)};
    enum store_outcome outcome = wire_below(in, STORE_NOT_EXACT + 1);

    stored.records = wire_number(in);
    if (in->failed || !resume_is_whole(&attempt->resumption, stored.node))
        return process_fail_malformed(error);
    store_note_outcome(task->stage.nodes.items[stored.node].part.step, outcome);
    if (outcome != STORE_MADE)
        return true;

    if (!process_receive(attempt->worker, &task->job->evaluation->log, error))
        return false;
    if (attempt->worker->message.type != MESSAGE_BLOB)
        return process_fail_malformed(error);

    /* There may be no descriptor to spare for it. */
    stored.blob = blob_take(&attempt->worker->message, error);
    if (stored.blob)
        vector_push(&attempt->stored, stored);
    return true;
}

static bool on_open(struct attempt *attempt, struct wire *in, struct error *error) {
    return task_inputs_open(&attempt->inputs, in, error);
}

static bool on_profile(struct attempt *attempt, struct wire *in, struct error *error) {
    const struct stage *stage = &attempt->task->stage;

    while (wire_has_more(in)) {
        struct step *step = stage->nodes.items[wire_below(in, stage->nodes.count)].part.step;

        while (step->original)
            step = step->original;
        pthread_mutex_lock(&step->lock);
        if (wire_number(in))
            read_profile_add_wire(&step->profile.input, in);
        else
            step_profile_add(&step->profile, in);
        pthread_mutex_unlock(&step->lock);
    }
    return !in->failed || process_fail_malformed(error);
}

static bool on_close(struct attempt *attempt, struct wire *in, struct error *error) {
    return task_inputs_close(&attempt->inputs, in, error);
}

/* Counted as it is reported, so that a task that is cancelled still shows what it cost. */
static void count_input(struct attempt *attempt, uint64_t total) {
    uint64_t more = total - MIN(total, attempt->input_bytes);

    attempt->input_bytes += more;
    attempt->task->job->input_bytes += more;
    scheduler_of(attempt)->counters.input_bytes_read += more;
}

static bool on_output(struct attempt *attempt, struct wire *in, struct error *error) {
    struct monitor *monitor = &scheduler_of(attempt)->monitor;
    struct message *message = &attempt->worker->message;
    struct blob *output = attempt->output;
    struct slice head = wire_bytes(in);
    uint32_t taken = 0;

    monitor_lock(monitor);
    buffer_append(&output->head, head.data, head.size);
    for (int place = 0; place < BLOB_PLACES; place++) {
        struct blob_region *region = &output->regions[place];
        uint64_t size = wire_number(in);

        if (size && region->fd < 0 && taken < message->fd_count) {
            region->fd = message->fds[taken];
            message->fds[taken++] = -1;
        }
        in->failed |= size < region->size || (size && region->fd < 0);
        if (!in->failed)
            region->size = size;
    }
    count_input(attempt, wire_number(in));
    if (attempt->task->streams && attempt->task->awaited)
        monitor_wake(monitor);
    monitor_unlock(monitor);
    return !in->failed || process_fail_malformed(error);
}

/* Lets readers go on with this attempt's output, once it has all that they saw of another's. */
static bool catch_up(struct attempt *attempt, struct error *error) {
    struct monitor *monitor = &scheduler_of(attempt)->monitor;
    struct task *task = attempt->task;

    if (!output_meta_check_start(attempt->output, task->output, error))
        return false;
    monitor_lock(monitor);
    blob_release(task->output);
    task->output = blob_retain(attempt->output);
    task->catching_up = false;
    monitor_wake(monitor);
    monitor_unlock(monitor);
    return true;
}

static bool on_room(struct attempt *attempt, struct wire *in, struct error *error) {
    struct task *task = attempt->task;
    uint64_t room = blob_size(task->output);

    (void)in;
    if (blob_size(attempt->output) >= room) {
        if (task->output != attempt->output && !catch_up(attempt, error))
            return false;
        room = attempt->await_room(task);
    }
    wire_put_number(message_start(&attempt->worker->message, MESSAGE_REPLY), room);
    return process_send(attempt->worker, error);
}

static bool on_attach(struct attempt *attempt, struct wire *in, struct error *error) {
    (void)in;
    return evaluation_attach(attempt->task->job->evaluation, &attempt->worker->message) ||
           process_fail_malformed(error);
}

static bool on_fetch(struct attempt *attempt, struct wire *in, struct error *error) {
    struct message *message = &attempt->worker->message;
    struct slice bytes;

    if (evaluation_fetch(attempt->task->job->evaluation, wire_digest(in), &bytes, error)) {
        message_start(message, MESSAGE_REPLY);
        message_lend(message, bytes);
    } else {
        message_put_error(message, error);
    }
    return process_send(attempt->worker, error);
}

static bool on_concurrency(struct attempt *attempt, struct wire *in, struct error *error) {
    uint64_t concurrency = wire_number(in);

    if (!concurrency)
        return process_fail_malformed(error);
    attempt->set_concurrency(scheduler_of(attempt), concurrency);
    return true;
}

static bool on_tainted(struct attempt *attempt, struct wire *in, struct error *error) {
    (void)in, (void)error;
    attempt->worker->is_tainted = true;
    return true;
}

static bool on_done(struct attempt *attempt, struct wire *in, struct error *error) {
    struct attempt_report *report = &attempt->report;

    report->records = wire_number(in);
    report->digest = wire_digest(in);
    report->transient = wire_number(in);
    count_input(attempt, wire_number(in));
    report->records_native = wire_number(in);
    report->records_python = wire_number(in);
    report->spill_bytes = wire_number(in);
    report->watch = wire_bytes(in);
    wire_count(in);
    report->updates = *in;

    attempt->worker_is_sound = !in->failed;
    return !in->failed || process_fail_malformed(error);
}

static bool has_place(const struct step *step) {
    return step->place && *step->place;
}

/* A built-in such as int() leaves no frame in a traceback, so its step has to say where it is. */
static void name_failed_step(const struct step *step, struct error *error) {
    while (!has_place(step) && step->parents.count)
        step = step->parents.items[0];
    if (!has_place(step))
        return;
    if (!*step->code) {
        error_append(error, "\n  in %s", step->place);
        return;
    }

    char *place = string_format("  at %s: ", basename(step->place));
    if (!strstr(error->message, place))
        error_append(error, "\n%s%s", place, step->code);
    free(place);
}

static bool on_error(struct attempt *attempt, struct wire *in, struct error *error) {
    const struct stage *stage = &attempt->task->stage;

    message_take_error(&attempt->worker->message, error);
    attempt->was_refused = wire_number(in) == EAGAIN && attempt->may_refuse;
    wire_bytes(in);

    size_t at_fault = wire_below(in, stage->nodes.count);
    if (!in->failed)
        name_failed_step(stage->nodes.items[at_fault].part.step, error);
    attempt->worker_is_sound = true;
    attempt->worker->is_tainted = true; /* describing an error imports modules and reads files */
    return false;
}

static bool converse(struct attempt *attempt, struct error *error) {
    static bool (*const handlers[])(struct attempt *, struct wire *, struct error *) = {
        [MESSAGE_ROOM] = on_room,
        [MESSAGE_OPEN] = on_open,
        [MESSAGE_EARLIER] = on_earlier,
        [MESSAGE_STORE] = on_store,
        [MESSAGE_CLOSE] = on_close,
        [MESSAGE_OUTPUT] = on_output,
        [MESSAGE_ATTACH] = on_attach,
        [MESSAGE_FETCH] = on_fetch,
        [MESSAGE_DONE] = on_done,
        [MESSAGE_ERROR] = on_error,
        [MESSAGE_CONCURRENCY] = on_concurrency,
        [MESSAGE_PROFILE] = on_profile,
        [MESSAGE_TAINTED] = on_tainted,
    };

    while (!attempt->worker_is_sound) {
        if (!process_receive(attempt->worker, &attempt->task->job->evaluation->log, error))
            return false;

        uint32_t type = attempt->worker->message.type;
        struct wire in = message_fields(&attempt->worker->message);
        if (type >= COUNT_OF(handlers) || !handlers[type])
            return process_fail_malformed(error);
        if (!handlers[type](attempt, &in, error))
            return false;
    }
    return true;
}

bool attempt_run(struct attempt *attempt, struct process *worker, struct error *error) {
    attempt->worker = worker;
    attempt->output = blob_new();
    task_inputs_init(&attempt->inputs, attempt->task, worker, &attempt->resumption);
    if (attempt->may_refuse)
        resume_find(&attempt->resumption, attempt->task);
    attempt->resumes_store = attempt->resumption.output.is_store;
    resume_prepare(attempt->task);

    bool done = send_task(attempt, error) && converse(attempt, error);

    if (attempt->worker_is_sound)
        task_inputs_close_all(&attempt->inputs);
    if (attempt->inputs.failed)
        *error = attempt->inputs.failure;
    return done && !attempt->inputs.failed;
}

void attempt_release(struct attempt *attempt) {
    blob_release(attempt->output);
    vector_each (stored, &attempt->stored)
        blob_release(stored->blob);
    vector_release(&attempt->stored);
    task_inputs_release(&attempt->inputs);
    resume_release(&attempt->resumption);
}
