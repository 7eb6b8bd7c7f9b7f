#include "sched/task_inputs.h"

#include "graph/partition_key.h"
#include "reader/diagnostic.h"

void task_inputs_init(struct task_inputs *inputs, const struct task *task, struct process *worker,
                      const struct resumption *resumption) {
    inputs->task = task;
    inputs->worker = worker;
    inputs->resumption = resumption;
    inputs->parcel = (struct parcel){0};
    inputs->times_open = memory_new(task->stage.nodes.count, sizeof *inputs->times_open);
    inputs->failed = inputs->confirmed = inputs->misnamed = false;
    inputs->diagnostics = (struct split_diagnostics){0};
}

void task_inputs_release(struct task_inputs *inputs) {
    free(inputs->times_open);
    parcel_release(&inputs->parcel);
    split_diagnostics_release(&inputs->diagnostics);
}

/* The descriptors are borrowed, so the worker's message forgets them. */
bool task_inputs_add(struct task_inputs *inputs, struct error *error) {
    struct process *worker = inputs->worker;
    bool added = parcel_add(&inputs->parcel, worker->socket, &worker->message, error);

    worker->message.fd_count = 0;
    return added;
}

bool task_inputs_flush(struct task_inputs *inputs, struct error *error) {
    return parcel_flush(&inputs->parcel, inputs->worker->socket, error);
}

static void record_failure(struct task_inputs *inputs, const struct error *error) {
    if (!inputs->failed)
        inputs->failure = *error;
    inputs->failed = true;
}

/* Where the task takes up a node's split, or 0. */
static uint64_t start_of(const struct task_inputs *inputs, size_t number) {
    return number == 0 ? inputs->resumption->split.end : 0;
}

/* Records that are stored make the text that they came from needless. */
static bool keeps_text(const struct task *task, struct step *files) {
    vector_each (order, &task->stores.orders)
        if (order->terms == STORE_IF_IT_PAYS && store_order_stands(task->job, &task->stage, *order))
            return false;
    return task->job->scheduler->options->stores && !step_refuses_storing(step_owner(files));
}

static bool send_split(struct task_inputs *inputs, size_t number, struct error *error) {
    struct part split = inputs->task->stage.nodes.items[number].part;
    struct message *message = &inputs->worker->message;
    struct text_use use = {keeps_text(inputs->task, split.step), inputs->task->job->id};

    message_start(message, MESSAGE_REPLY);
    if (source_open(split.step->source, split.partition, start_of(inputs, number), use, message,
                    error)) {
        inputs->times_open[number]++;
    } else {
        record_failure(inputs, error);
        message_close_fds(message);
        message_put_error(&inputs->worker->message, error);
    }

    bool sent = channel_send(inputs->worker->socket, message, error);
    message_close_fds(message);
    return sent;
}

static bool add_blob(struct task_inputs *inputs, const struct blob *blob, struct error *error) {
    struct message *message = &inputs->worker->message;

    message_start(message, MESSAGE_BLOB);
    blob_put(blob, message);
    return task_inputs_add(inputs, error);
}

static bool announce_blobs(struct task_inputs *inputs, size_t count, struct error *error) {
    wire_put_number(message_start(&inputs->worker->message, MESSAGE_REPLY), count);
    return task_inputs_add(inputs, error);
}

bool task_inputs_send(struct task_inputs *inputs, const struct blob *blob, struct error *error) {
    return announce_blobs(inputs, 1, error) && add_blob(inputs, blob, error) &&
           task_inputs_flush(inputs, error);
}

bool task_inputs_add_first(struct task_inputs *inputs, struct error *error) {
    const struct task *task = inputs->task;

    return task->job->scheduler->backend->keeps_shuffles ||
           task->stage.nodes.items[0].kind != STEP_STORED ||
           task_is_barrier(task->inputs.items[0]) ||
           add_blob(inputs, task->inputs.items[0]->output, error);
}

static bool send_blobs(struct task_inputs *inputs, const struct stage_node *node,
                       struct error *error) {
    const struct task *input =
        node->kind == STEP_STORED ? inputs->task->inputs.items[node->stored_index] : NULL;

    if (!input)
        return task_inputs_send(
            inputs, node->part.step->literals.items[node->part.partition].records, error);
    if (task_needs_worker(input))
        return task_inputs_send(inputs, input->output, error);

    if (!announce_blobs(inputs, input->inputs.count, error))
        return false;
    vector_each (scatter, &input->inputs)
        if (!add_blob(inputs, (*scatter)->output, error))
            return false;
    return task_inputs_flush(inputs, error);
}

bool task_inputs_open(struct task_inputs *inputs, struct wire *in, struct error *error) {
    size_t number = wire_below(in, inputs->task->stage.nodes.count);
    const struct stage_node *node = &inputs->task->stage.nodes.items[number];

    if (in->failed)
        return process_fail_malformed(error);
    if (node->kind == STEP_STORED || node->kind == STEP_LITERAL)
        return send_blobs(inputs, node, error);
    return node->kind == STEP_FILES ? send_split(inputs, number, error)
                                    : process_fail_malformed(error);
}

static void confirm_split(struct task_inputs *inputs, size_t number, struct digest read) {
    struct part split = inputs->task->stage.nodes.items[number].part;
    struct cache *notes = inputs->task->job->scheduler->results.cache;
    struct source *source = split.step->source;
    bool was_known = digest_known(source_key(source, split.partition));
    uint64_t from = start_of(inputs, number);
    struct error error;

    inputs->confirmed = true;
    if (!source_confirm(source, split.partition, from ? (struct digest){0} : read, &error)) {
        record_failure(inputs, &error);
    } else if (!source_vouch(source, split.partition, from, read)) {
        inputs->misnamed = true;
        key_forget_split(split, notes);
    } else if (!was_known || from) {
        key_remember_split(split, notes);
    }
}

/* Those of a split that was taken up go after the ones that the earlier output has of it. */
static void add_diagnostics(struct task_inputs *inputs, size_t number, struct slice diagnostics) {
    struct part split = inputs->task->stage.nodes.items[number].part;
    uint64_t from = start_of(inputs, number);
    struct buffer all = {0};

    if (from) {
        struct output_meta meta;

        output_meta_read(inputs->resumption->earlier, &meta);
        struct slice before =
            split_diagnostics_of_key(meta.diagnostics, inputs->resumption->split.key);
        buffer_append(&all, before.data, before.size);
        diagnostics_append(&all, diagnostics,
                           diagnostics_add_lines(before, diagnostics)
                               ? split_lines_before(split.step->source, split.partition, from)
                               : 0);
        diagnostics = buffer_slice(&all);
    }
    if (diagnostics.size && !inputs->failed)
        split_diagnostics_add(&inputs->diagnostics, split.step->source, split.partition,
                              diagnostics);
    buffer_release(&all);
}

bool task_inputs_close(struct task_inputs *inputs, struct wire *in, struct error *error) {
    size_t number = wire_below(in, inputs->task->stage.nodes.count);
    struct digest read = wire_digest(in);
    struct slice diagnostics = wire_bytes(in);

    if (in->failed || !inputs->times_open[number])
        return process_fail_malformed(error);
    inputs->times_open[number]--;
    confirm_split(inputs, number, read);
    add_diagnostics(inputs, number, diagnostics);
    return true;
}

void task_inputs_close_all(struct task_inputs *inputs) {
    for (size_t number = 0; number < inputs->task->stage.nodes.count; number++)
        if (inputs->times_open[number])
            confirm_split(inputs, number, (struct digest){0});

    /* An earlier output may have had all the records that were wanted. */
    if (inputs->resumption->earlier && !inputs->confirmed) {
        confirm_split(inputs, 0, (struct digest){0});
        add_diagnostics(inputs, 0, slice_of(""));
    }

    /* They may explain a failure, which leaves no output to carry them. */
    evaluation_add_diagnostics(inputs->task->job->evaluation,
                               buffer_slice(&inputs->diagnostics.encoded));
}
