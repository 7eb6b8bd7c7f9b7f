#include "exec/worker_task.h"

#include <stdlib.h>

#include "shuffle/shuffle_file.h"

static bool malformed(struct error *error) {
    return error_set(error, EIO, "a task arrived malformed");
}

static bool is_complete(const struct node *node) {
    switch (node->kind) {
    case STEP_FILES:
    case STEP_LITERAL:
    case STEP_STORED:
    case STEP_UNION:
    case STEP_COALESCE:
        return true;
    case STEP_GATHER:
        return node->input_count > 0 && node->option < SHUFFLE_KINDS;
    case STEP_SCATTER:
        return node->input_count == 1 && node->option < SHUFFLE_KINDS;
    case STEP_RENDER:
        return node->input_count == 1 && node->option % RENDER_COMPRESSION_UNIT < RENDER_FORMATS &&
               node->option / RENDER_COMPRESSION_UNIT < RENDER_COMPRESSIONS;
    case STEP_COUNT:
    case STEP_SUM:
    case STEP_LIMIT:
    case STEP_CONTENDERS:
    case STEP_RANGE:
    case STEP_COLUMNS:
        return node->input_count == 1;
    case STEP_PARTITIONS:
    case STEP_PRODUCT:
        return node->body->function_count > 0;
    default:
        return node->input_count == 1 && node->body->function_count > 0;
    }
}

static void take_inputs(struct node *node, struct wire *in) {
    struct task *task = node->task;
    size_t count = wire_count(in);

    node->inputs = arena_allocate(&task->arena, count * sizeof(struct node *));
    for (; node->input_count < count; node->input_count++) {
        struct node *input = &task->nodes[wire_below(in, node_number(node))];

        node->inputs[node->input_count] = in->failed ? input : node_behind_name(input);
        node->inputs[node->input_count]->reader = node;
        node->depth = MAX(node->depth, input->depth + 1);
    }
}

static bool take_functions(struct node *node, struct error *error) {
    bool is_called =
        node->kind == STEP_FOLD || node->kind == STEP_SCATTER || node->kind == STEP_GATHER;

    for (size_t i = 0; i < node->body->function_count; i++) {
        struct body_function *written = &node->body->functions[i];
        struct function *function = &node->functions[i];

        *function = (struct function){.pickle = written->pickle,
                                      .lowered = written->form.size > 0,
                                      .has_lost = &written->has_lost,
                                      .changes = node->flags & STEP_CHANGES,
                                      .spare = written->shared.size ? NULL : &written->spare};
        if (is_called && function->lowered &&
            !(function->kernel = body_kernel(node->body, i, error)))
            return false;
    }
    return true;
}

static bool is_chain(const struct node *node) {
    return node->kind == STEP_PARTITIONS && node->option == PARTITIONS_CHAINED && node->input_count;
}

/* Has the earlier steps that a function shares state with take their functions from its pickle. */
static void find_sharers(struct node *node, size_t function) {
    struct slice shared = node->body->functions[function].shared;
    size_t left = shared.size / sizeof(struct digest);

    for (struct node *at = node; left && (at->input_count == 1 || is_chain(at));) {
        struct digest wanted;

        at = at->inputs[at->input_count - 1];
        memcpy(&wanted, shared.data + (left - 1) * sizeof wanted, sizeof wanted);
        if (digest_equal(at->body->digest, wanted)) {
            at->functions->sharer = &node->functions[function];
            at->functions->place = --left;
            at->functions->spare = NULL;
        }
    }
}

static bool take_node(struct node *node, struct wire *in, struct error *error) {
    node->kind = wire_below(in, STEP_KINDS);
    node->option = wire_number(in);
    node->flags = wire_number(in);
    node->partition = wire_number(in);
    node->partitions = wire_number(in);

    struct digest body = wire_digest(in);
    take_inputs(node, in);
    if (in->failed)
        return malformed(error);

    node->body = body_find(body, node->kind, node->task->settings->native, error);
    if (!node->body || !take_functions(node, error))
        return false;
    for (size_t i = 0; i < node->body->function_count; i++)
        find_sharers(node, i);
    return is_complete(node) || malformed(error);
}

static void take_store_orders(struct task *task, struct wire *in) {
    while (wire_has_more(in)) {
        size_t number = wire_below(in, task->node_count);
        enum store_terms terms = wire_below(in, STORE_IF_IT_PAYS + 1);

        if (!in->failed)
            node_behind_name(&task->nodes[number])->order =
                (struct node_order){&task->nodes[number], terms};
    }
}

bool task_take(struct task *task, const struct message *message,
               const struct worker_settings *settings, struct error *error) {
    struct wire in = message_fields(message);

    *task = (struct task){.settings = settings, .thread = pthread_self()};
    task->attempt = wire_number(&in);
    task->allowance = wire_number(&in);
    task->awaited = wire_number(&in);
    task->node_count = wire_count(&in);
    task->nodes = memory_new(task->node_count, sizeof *task->nodes);

    for (struct node *node = task->nodes; node < task->nodes + task->node_count; node++) {
        node->task = task;
        if (!take_node(node, &in, error))
            return false;
        task->split_count += node->kind == STEP_FILES;
    }

    task->may_skip = !wire_has_more(&in) || wire_number(&in);
    task->may_refuse = wire_has_more(&in) && wire_number(&in);

    size_t resumed = wire_has_more(&in) ? wire_below(&in, task->node_count + 1) : 0;
    task->resumed = resumed ? &task->nodes[resumed - 1] : NULL;
    task->resumes_store = wire_has_more(&in) && wire_number(&in);
    task->earlier_records = wire_has_more(&in) ? wire_number(&in) : 0;
    take_store_orders(task, &in);
    return (task->node_count && !in.failed) || malformed(error);
}

void task_release(struct task *task) {
    for (size_t number = 0; number < task->node_count; number++) {
        for (size_t i = 0; i < BODY_MOST_FUNCTIONS; i++)
            function_release(&task->nodes[number].functions[i]);
        buffer_release(&task->nodes[number].input_profile.fields);
    }
    free(task->nodes);
    shuffle_file_free(task->earlier_scatter);
    blob_release(task->first_input);
    arena_release(&task->arena);
}

bool node_is_changed_later(const struct node *node) {
    for (node = node->reader; node; node = node->reader)
        if (node->flags & STEP_CHANGES)
            return true;
    return false;
}

struct shuffle node_shuffle(struct node *node) {
    return (struct shuffle){.kind = node->option,
                            .functions = node->functions,
                            .partition = node->partition,
                            .partitions = node->partitions,
                            .local = node->flags & STEP_LOCAL,
                            .memory = node->task->settings->task_memory,
                            .scratch = node->task->settings->scratch,
                            .earlier = node->task->earlier_scatter};
}

void node_unload(struct node *node) {
    for (size_t i = 0; i < BODY_MOST_FUNCTIONS && !(node->flags & STEP_ACCUMULATES); i++)
        function_unload(&node->functions[i]);
}
