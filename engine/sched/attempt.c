#include "sched/attempt.h"

#include "base/file.h"
#include "graph/partition_key.h"
#include "sched/runner.h"

static struct scheduler *scheduler_of(const struct attempt *attempt) {
    return attempt->task->job->scheduler;
}

static bool fail_protocol(struct error *error) {
    return error_set(error, EIO, "a worker sent a malformed message");
}

/* How much of its output a task may keep in memory. The rest goes to a scratch file. */
static uint64_t memory_allowance(const struct attempt *attempt) {
    const struct scheduler *scheduler = scheduler_of(attempt);
    const struct engine_options *options = scheduler->options;
    uint64_t share = cache_headroom(scheduler->results.cache) / options->workers;

    if (!(task_level(attempt->task) & STORAGE_MEMORY))
        return 0;
    return attempt->task->part.step->kind == STEP_SCATTER ? MIN(share, options->task_memory)
                                                          : share;
}

static void put_node(const struct task *task, const struct stage_node *node, struct buffer *out) {
    const struct step *step = node->part.step;

    wire_put_number(out, node->stored ? STEP_STORED : step->kind);
    wire_put_number(out,
                    node->stored ? task->inputs.items[node->stored_index]->serial : step->option);
    wire_put_number(out, node->stored ? 0 : step->flags);
    wire_put_number(out, node->part.partition == PART_ALL ? 0 : node->part.partition);
    wire_put_number(out, step->kind == STEP_SCATTER ? step->gathers : step->partitions);
    wire_put_digest(out, node->stored ? (struct digest){0} : step->body);
    wire_put_number(out, node->edge_count);
    for (size_t i = 0; i < node->edge_count; i++)
        wire_put_number(out, task->stage.edges.items[node->first_edge + i]);
}

static bool send_task(struct attempt *attempt, struct error *error) {
    struct monitor *monitor = &scheduler_of(attempt)->monitor;
    struct backend *backend = scheduler_of(attempt)->backend;
    struct task *task = attempt->task;
    struct buffer *out = message_start(&attempt->worker->message, MESSAGE_TASK);

    /* What a reader has seen of an earlier attempt stands until this one has ended. */
    monitor_lock(monitor);
    bool streams = task->streams;
    if (!task->exposed) {
        blob_release(task->output);
        task->output = blob_retain(attempt->output);
    }
    monitor_unlock(monitor);

    wire_put_number(out, attempt->number);
    wire_put_number(out, memory_allowance(attempt));
    wire_put_number(out, streams);
    wire_put_number(out, task->stage.nodes.count);
    vector_each (node, &task->stage.nodes)
        put_node(task, node, out);
    if (backend->extend_task)
        backend->extend_task(backend, task, out);
    return process_send(attempt->worker, error);
}

static void spoil(struct attempt *attempt, const struct error *error) {
    if (!attempt->spoilt)
        attempt->input_error = *error;
    attempt->spoilt = true;
}

static bool send_split(struct attempt *attempt, size_t number, struct error *error) {
    struct part split = attempt->task->stage.nodes.items[number].part;
    struct message *message = &attempt->worker->message;

    message_start(message, MESSAGE_REPLY);
    if (source_open(split.step->source, split.partition, message, error)) {
        attempt->times_open[number]++;
    } else {
        spoil(attempt, error);
        message_close_fds(message);
        message_put_error(&attempt->worker->message, error);
    }

    bool sent = channel_send(attempt->worker->socket, message, error);
    message_close_fds(message);
    return sent;
}

static bool send_blob(struct attempt *attempt, const struct blob *blob, struct error *error) {
    message_start(&attempt->worker->message, MESSAGE_BLOB);
    blob_put(blob, &attempt->worker->message);
    return process_send(attempt->worker, error);
}

static bool send_blobs(struct attempt *attempt, const struct stage_node *node,
                       struct error *error) {
    const struct task *input =
        node->stored ? attempt->task->inputs.items[node->stored_index] : NULL;
    bool shuffled = input && !task_needs_worker(input);

    wire_put_number(message_start(&attempt->worker->message, MESSAGE_REPLY),
                    shuffled ? input->inputs.count : 1);
    if (!process_send(attempt->worker, error))
        return false;

    if (!input)
        return send_blob(attempt, node->part.step->literals.items[node->part.partition].records,
                         error);
    if (!shuffled)
        return send_blob(attempt, input->output, error);
    vector_each (scatter, &input->inputs)
        if (!send_blob(attempt, (*scatter)->output, error))
            return false;
    return true;
}

static bool on_open(struct attempt *attempt, struct wire *in, struct error *error) {
    size_t number = wire_below(in, attempt->task->stage.nodes.count);
    const struct stage_node *node = &attempt->task->stage.nodes.items[number];

    if (in->failed)
        return fail_protocol(error);
    if (node->stored || node->part.step->kind == STEP_LITERAL)
        return send_blobs(attempt, node, error);
    return node->part.step->kind == STEP_FILES ? send_split(attempt, number, error)
                                               : fail_protocol(error);
}

static void confirm_split(struct attempt *attempt, size_t number, struct digest read) {
    struct part split = attempt->task->stage.nodes.items[number].part;
    bool was_known = digest_known(source_key(split.step->source, split.partition));
    struct error error;

    attempt->times_open[number]--;
    if (!source_confirm(split.step->source, split.partition, read, &error))
        spoil(attempt, &error);
    else if (!was_known)
        key_note_split(split, scheduler_of(attempt)->results.cache);
}

static bool on_close(struct attempt *attempt, struct wire *in, struct error *error) {
    size_t number = wire_below(in, attempt->task->stage.nodes.count);
    struct digest read = wire_digest(in);

    if (in->failed || !attempt->times_open[number])
        return fail_protocol(error);
    confirm_split(attempt, number, read);
    return true;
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
    if (attempt->task->streams)
        monitor_wake(monitor);
    monitor_unlock(monitor);
    return !in->failed || fail_protocol(error);
}

static bool on_watch(struct attempt *attempt, struct wire *in, struct error *error) {
    script_run_note_readings(attempt->task->job->run, wire_bytes(in));
    return !in->failed || fail_protocol(error);
}

static bool on_attach(struct attempt *attempt, struct wire *in, struct error *error) {
    struct digest name = wire_digest(in);
    struct slice bytes = wire_bytes(in);

    if (in->failed)
        return fail_protocol(error);
    script_run_attach(attempt->task->job->run, name, bytes);
    return true;
}

static bool on_fetch(struct attempt *attempt, struct wire *in, struct error *error) {
    struct message *message = &attempt->worker->message;

    if (!script_run_answer_fetch(attempt->task->job->run, in, message_start(message, MESSAGE_REPLY),
                                 error))
        message_put_error(&attempt->worker->message, error);
    return process_send(attempt->worker, error);
}

static bool on_slots(struct attempt *attempt, struct wire *in, struct error *error) {
    struct scheduler *scheduler = scheduler_of(attempt);
    uint64_t slots = wire_number(in);

    if (!slots)
        return fail_protocol(error);
    monitor_lock(&scheduler->monitor);
    scheduler->slots = slots;
    runners_dispatch(scheduler);
    monitor_unlock(&scheduler->monitor);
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
    return !in->failed || fail_protocol(error);
}

static bool has_line(const struct step *step) {
    return step->code && *step->code;
}

/* A built-in such as int() leaves no frame in a traceback, so its step has to say where it is. */
static void name_failed_step(const struct step *step, struct error *error) {
    while (!has_line(step) && step->parents.count)
        step = step->parents.items[0];
    if (!has_line(step))
        return;

    char *place = string_format("  at %s: ", basename(step->place));
    if (!strstr(error->message, place))
        error_append(error, "\n%s%s", place, step->code);
    free(place);
}

static bool on_error(struct attempt *attempt, struct wire *in, struct error *error) {
    const struct stage *stage = &attempt->task->stage;

    message_take_error(&attempt->worker->message, error);
    wire_number(in);
    wire_bytes(in);

    size_t at_fault = wire_below(in, stage->nodes.count);
    if (!in->failed)
        name_failed_step(stage->nodes.items[at_fault].part.step, error);
    attempt->worker_is_sound = true;
    return false;
}

static bool converse(struct attempt *attempt, struct error *error) {
    static bool (*const handlers[])(struct attempt *, struct wire *, struct error *) = {
        [MESSAGE_OPEN] = on_open,     [MESSAGE_CLOSE] = on_close, [MESSAGE_OUTPUT] = on_output,
        [MESSAGE_ATTACH] = on_attach, [MESSAGE_FETCH] = on_fetch, [MESSAGE_DONE] = on_done,
        [MESSAGE_ERROR] = on_error,   [MESSAGE_SLOTS] = on_slots, [MESSAGE_WATCH] = on_watch,
    };

    while (!attempt->worker_is_sound) {
        if (!process_receive(attempt->worker, &attempt->task->job->run->log, error))
            return false;

        uint32_t type = attempt->worker->message.type;
        struct wire in = message_fields(&attempt->worker->message);
        if (type >= COUNT_OF(handlers) || !handlers[type])
            return fail_protocol(error);
        if (!handlers[type](attempt, &in, error))
            return false;
    }
    return true;
}

bool attempt_run(struct attempt *attempt, struct process *worker, struct error *error) {
    size_t node_count = attempt->task->stage.nodes.count;

    attempt->worker = worker;
    attempt->output = blob_new();
    attempt->times_open = memory_new(node_count, sizeof *attempt->times_open);
    bool done = send_task(attempt, error) && converse(attempt, error);

    for (size_t number = 0; attempt->worker_is_sound && number < node_count; number++)
        if (attempt->times_open[number])
            confirm_split(attempt, number, (struct digest){0});
    if (attempt->spoilt)
        *error = attempt->input_error;
    return done && !attempt->spoilt;
}

void attempt_release(struct attempt *attempt) {
    blob_release(attempt->output);
    free(attempt->times_open);
}
