#include "sched/task_inputs.h"

#include "graph/partition_key.h"

void task_inputs_init(struct task_inputs *inputs, const struct task *task, struct process *worker) {
    inputs->task = task;
    inputs->worker = worker;
    inputs->times_open = memory_new(task->stage.nodes.count, sizeof *inputs->times_open);
    inputs->failed = false;
    inputs->diagnostics = (struct split_diagnostics){0};
}

void task_inputs_release(struct task_inputs *inputs) {
    free(inputs->times_open);
    split_diagnostics_release(&inputs->diagnostics);
}

static void record_failure(struct task_inputs *inputs, const struct error *error) {
    if (!inputs->failed)
        inputs->failure = *error;
    inputs->failed = true;
}

static bool send_split(struct task_inputs *inputs, size_t number, struct error *error) {
    struct part split = inputs->task->stage.nodes.items[number].part;
    struct message *message = &inputs->worker->message;

    message_start(message, MESSAGE_REPLY);
    if (source_open(split.step->source, split.partition, message, error)) {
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

static bool send_blob(struct task_inputs *inputs, const struct blob *blob, struct error *error) {
    message_start(&inputs->worker->message, MESSAGE_BLOB);
    blob_put(blob, &inputs->worker->message);
    return process_send(inputs->worker, error);
}

static bool announce_blobs(struct task_inputs *inputs, size_t count, struct error *error) {
    wire_put_number(message_start(&inputs->worker->message, MESSAGE_REPLY), count);
    return process_send(inputs->worker, error);
}

bool task_inputs_send(struct task_inputs *inputs, const struct blob *blob, struct error *error) {
    return announce_blobs(inputs, 1, error) && send_blob(inputs, blob, error);
}

static bool send_blobs(struct task_inputs *inputs, const struct stage_node *node,
                       struct error *error) {
    const struct task *input = node->stored ? inputs->task->inputs.items[node->stored_index] : NULL;

    if (!input)
        return task_inputs_send(
            inputs, node->part.step->literals.items[node->part.partition].records, error);
    if (task_needs_worker(input))
        return task_inputs_send(inputs, input->output, error);

    if (!announce_blobs(inputs, input->inputs.count, error))
        return false;
    vector_each (scatter, &input->inputs)
        if (!send_blob(inputs, (*scatter)->output, error))
            return false;
    return true;
}

bool task_inputs_open(struct task_inputs *inputs, struct wire *in, struct error *error) {
    size_t number = wire_below(in, inputs->task->stage.nodes.count);
    const struct stage_node *node = &inputs->task->stage.nodes.items[number];

    if (in->failed)
        return process_fail_malformed(error);
    if (node->stored || node->part.step->kind == STEP_LITERAL)
        return send_blobs(inputs, node, error);
    return node->part.step->kind == STEP_FILES ? send_split(inputs, number, error)
                                               : process_fail_malformed(error);
}

static void confirm_split(struct task_inputs *inputs, size_t number, struct digest read) {
    struct part split = inputs->task->stage.nodes.items[number].part;
    bool was_known = digest_known(source_key(split.step->source, split.partition));
    struct error error;

    inputs->times_open[number]--;
    if (!source_confirm(split.step->source, split.partition, read, &error))
        record_failure(inputs, &error);
    else if (!was_known)
        key_remember_split(split, inputs->task->job->scheduler->results.cache);
}

bool task_inputs_close(struct task_inputs *inputs, struct wire *in, struct error *error) {
    size_t number = wire_below(in, inputs->task->stage.nodes.count);
    struct digest read = wire_digest(in);
    struct slice diagnostics = wire_bytes(in);

    if (in->failed || !inputs->times_open[number])
        return process_fail_malformed(error);
    confirm_split(inputs, number, read);

    struct part split = inputs->task->stage.nodes.items[number].part;
    if (diagnostics.size && !inputs->failed)
        split_diagnostics_add(&inputs->diagnostics, split.step->source, split.partition,
                              diagnostics);
    return true;
}

void task_inputs_close_all(struct task_inputs *inputs) {
    for (size_t number = 0; number < inputs->task->stage.nodes.count; number++)
        if (inputs->times_open[number])
            confirm_split(inputs, number, (struct digest){0});

    /* They may explain a failure, which leaves no output to carry them. */
    evaluation_add_diagnostics(inputs->task->job->evaluation,
                               buffer_slice(&inputs->diagnostics.encoded));
}
