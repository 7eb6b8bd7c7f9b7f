#include "sched/task_message.h"

/* How much of its output a task may keep in memory. The rest goes to a scratch file. */
static uint64_t memory_allowance(const struct task *task) {
    const struct scheduler *scheduler = task->job->scheduler;
    const struct engine_options *options = scheduler->options;
    uint64_t share = cache_headroom(scheduler->results.cache) / options->workers;

    if (!(task_level(task) & STORAGE_MEMORY))
        return 0;
    return task->part.step->kind == STEP_SCATTER ? MIN(share, options->task_memory) : share;
}

static uint64_t flags_of(const struct task *task, const struct step *step) {
    bool is_persisted = step == task->part.step && step_level(step) != STORAGE_NONE &&
                        step->kind != STEP_RENDER && !step->traits.merges &&
                        !task->job->scheduler->backend->keeps_shuffles;

    return step->flags | (is_persisted ? STEP_WRITES_COLUMNS : 0);
}

static void put_node(const struct task *task, const struct stage_node *node, struct buffer *out) {
    const struct step *step = node->part.step;
    bool runs = stage_node_runs(node);

    wire_put_number(out, node->kind);
    wire_put_number(out, node->kind == STEP_STORED ? task->inputs.items[node->stored_index]->serial
                                                   : step->option);
    wire_put_number(out, runs ? flags_of(task, step) : 0);
    wire_put_number(out, node->part.partition == PART_ALL ? 0 : node->part.partition);
    wire_put_number(out, step->kind == STEP_SCATTER ? step->gathers : step->partitions);
    wire_put_digest(out, runs ? step->body : (struct digest){0});
    wire_put_number(out, node->edge_count);
    for (size_t i = 0; i < node->edge_count; i++)
        wire_put_number(out, task->stage.edges.items[node->first_edge + i]);
}

static void put_resumption(const struct resumption *resumption, struct buffer *out) {
    struct output_meta meta = {0};

    if (resumption->earlier)
        output_meta_read(resumption->earlier, &meta);
    wire_put_number(out, resumption->earlier ? resumption->output.node + 1 : 0);
    wire_put_number(out, resumption->output.is_store);
    wire_put_number(out, meta.records);
}

/* The step may have been refused since the task was planned. */
static void put_store_orders(const struct task *task, const struct resumption *resumption,
                             struct buffer *out) {
    vector_each (order, &task->stores.orders) {
        bool is_resumed = resumption->earlier && resumption->output.node == order->node;

        if (resume_is_whole(resumption, order->node) &&
            (is_resumed || store_order_stands(task->job, &task->stage, *order))) {
            wire_put_number(out, order->node);
            wire_put_number(out, order->terms);
        }
    }
}

void task_message_write(const struct task *task, unsigned attempt, bool streams, bool may_refuse,
                        const struct resumption *resumption, struct message *message) {
    struct backend *backend = task->job->scheduler->backend;
    struct buffer *out = message_start(message, MESSAGE_TASK);

    wire_put_number(out, attempt);
    wire_put_number(out, memory_allowance(task));
    wire_put_number(out, streams);
    wire_put_number(out, task->stage.nodes.count);
    vector_each (node, &task->stage.nodes)
        put_node(task, node, out);
    if (backend->extend_task) {
        backend->extend_task(backend, task, out);
    } else {
        wire_put_number(out, task->job->scheduler->options->stores);
        wire_put_number(out, may_refuse);
        put_resumption(resumption, out);
        put_store_orders(task, resumption, out);
    }
}
