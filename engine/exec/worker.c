#include "exec/worker.h"

#include <unistd.h>

#include "columns/column_writer.h"
#include "exec/earlier_output.h"
#include "exec/narrow.h"
#include "exec/render.h"
#include "exec/render_table.h"
#include "exec/stage_input.h"
#include "exec/stage_stream.h"
#include "exec/store_stream.h"
#include "native/types/decimal.h"
#include "native/vm/handover.h"
#include "record/codec.h"
#include "record/cpython.h"
#include "record/shape.h"
#include "work/daemon_socket.h"

enum {
    LARGEST_HEAP_BLOCK = 2 << 20,
    KEPT_HEAP = 8 << 20,
    FIRST_ROOM = 1 << 20,
    MOST_KEPT_BODY_BYTES = 1 << 20,
    MOST_KEPT_SHAPES = 1024
};

/* Writes the root's records, rendered or encoded. */
struct sink {
    struct task *task;
    struct output *output;
    struct renderer *renderer;
    uint64_t records;
    uint64_t room; /* how much it may write before it asks again, if a reader is waiting */
    struct column_writer *columns;
};

static bool encode_batch(const struct batch *batch, struct output *output, struct error *error) {
    struct buffer *out = output_buffer(output);

    for (size_t i = 0; i < batch->count; i++) {
        size_t start = out->size;

        if (!codec_encode(&batch->records[i], out, error)) {
            out->size = start;
            error->origin = batch_origin(batch, i);
            return false;
        }
        if (out->size >= OUTPUT_WRITE_SIZE && !output_commit(output, error))
            return false;
    }
    return true;
}

static bool write_batch(struct sink *sink, const struct batch *batch, struct error *error) {
    if (sink->renderer)
        return renderer_write(sink->renderer, batch, error);
    if (!sink->columns)
        return encode_batch(batch, sink->output, error);
    return column_writer_add(sink->columns, batch, output_buffer(sink->output), error) &&
           output_commit(sink->output, error);
}

/* Waits, as a pipe's writer does, until the reader has come near enough. */
static bool await_room(struct sink *sink, struct error *error) {
    struct message message = {0};

    message_start(&message, MESSAGE_ROOM);
    bool ok = output_report(sink->output, error) && daemon_socket_request(&message, error);
    struct wire in = message_fields(&message);
    sink->room = wire_number(&in);
    message_release(&message);
    return ok;
}

static bool sink_write(struct sink *sink, const struct batch *batch, struct error *error) {
    bool urgent = sink->records < URGENT_RECORDS && task_root(sink->task)->partition == 0;

    if (!write_batch(sink, batch, error))
        return false;

    sink->records += batch->count;
    if (!sink->task->awaited)
        return true;
    if (output_size(sink->output) >= sink->room)
        return await_room(sink, error);
    return (urgent ? output_report : output_report_if_due)(sink->output, error);
}

static bool sink_drain(struct sink *sink, struct stream *records, struct error *error) {
    struct task *task = sink->task;

    for (struct batch batch;;) {
        task->hurried = task->awaited ? sink->output : NULL;

        bool ok = stream_next(records, &batch, error);
        task->hurried = NULL;
        if (!ok || !batch.count)
            return ok;
        if (!sink_write(sink, &batch, error))
            return false;
    }
}

static bool write_stream(struct sink *sink, struct error *error) {
    if (!earlier_output_take_up(sink->task, sink->output, &sink->records, error))
        return false;

    struct node *root = task_root(sink->task);
    bool consumes = root->kind == STEP_SCATTER || root->kind == STEP_RENDER;
    struct stream *records = stage_open(consumes ? root->inputs[0] : root, error);
    bool ok = records != NULL;

    if (ok && root->kind == STEP_SCATTER) {
        struct shuffle shuffle = node_shuffle(root);

        ok = shuffle_scatter(&shuffle, records, sink->output, error);
    } else if (ok) {
        sink->columns = root->flags & STEP_WRITES_COLUMNS ? column_writer_new(false) : NULL;
        ok = sink_drain(sink, records, error);
        if (ok && sink->columns)
            column_writer_flush(sink->columns, output_buffer(sink->output));
        column_writer_free(sink->columns);
    }
    stream_free(records);
    return ok;
}

static bool write_rendered(struct sink *sink, struct node *root, struct error *error) {
    enum render_format format = root->option % RENDER_COMPRESSION_UNIT;
    struct render_output to;
    bool ok;

    render_output_init(&to, sink->output, root->option / RENDER_COMPRESSION_UNIT);
    if (render_is_table(format)) {
        ok = render_table(root, &to, &sink->records, error);
    } else {
        sink->renderer = renderer_new(root, &to, error);
        ok = sink->renderer && write_stream(sink, error) && renderer_finish(sink->renderer, error);
        renderer_free(sink->renderer);
    }
    render_output_release(&to);
    return ok;
}

static bool has_scatter(const struct task *task) {
    for (size_t i = 0; i < task->node_count; i++)
        if (task->nodes[i].kind == STEP_SCATTER)
            return true;
    return false;
}

static void hand_over_losers(struct task *task) {
    trials = (struct trials){.are_allowed = task->may_refuse || !has_scatter(task)};
    for (size_t i = 0; trials.are_allowed && i < task->node_count * BODY_MOST_FUNCTIONS; i++) {
        struct function *function =
            &task->nodes[i / BODY_MOST_FUNCTIONS].functions[i % BODY_MOST_FUNCTIONS];

        if (function->lowered && *function->has_lost)
            function_hand_over(function, true);
    }
}

/* Sets up what its steps have in common, before any of them is opened. */
static bool prepare(struct task *task, struct error *error) {
    /* Where a scatter spills may depend on where batches end, and must be the same on each run. */
    batching = (struct batching){.timed = !has_scatter(task)};
    hand_over_losers(task);
    binding_begin_task();
    narrow_prepare(task);

    for (struct node *node = task->nodes; node < task->nodes + task->node_count; node++) {
        decimal_context_is_default &= !(node->flags & STEP_SETS_CONTEXT);

        /* A reducer's shape is trusted without a call, so its guards must be checked now. */
        if (node->functions->kernel && !function_bind(node->functions, error))
            return false;
    }
    return true;
}

static bool write_root(struct sink *sink, struct error *error) {
    struct node *root = task_root(sink->task);

    if (!prepare(sink->task, error))
        return false;
    if (root->kind == STEP_RENDER)
        return write_rendered(sink, root, error);
    return write_stream(sink, error);
}

static bool begin(struct task *task, struct error *error) {
    const struct node *root = task_root(task);
    const struct node *shown = root->kind == STEP_SCATTER ? root->inputs[0] : root;
    struct value result,
        arguments[] = {value_int((int64_t)root->partition), value_int((int64_t)shown->partitions),
                       value_int((int64_t)task->attempt), value_int((int64_t)root->depth)};
    return cpython_call_named("rddfs.worker.worker", "begin_task", arguments, COUNT_OF(arguments),
                              &task->arena, &result, error);
}

static bool put_updates(struct node *node, struct buffer *out, struct error *error) {
    struct value functions[BODY_MOST_FUNCTIONS], updates;
    struct value loaded = {.kind = VALUE_LIST, .items = functions};

    for (size_t i = 0; i < BODY_MOST_FUNCTIONS; i++) {
        struct function *function = &node->functions[i];

        if (function->binding && !binding_flush(function->binding, error))
            return false;
        if (function->object)
            functions[loaded.size++] =
                (struct value){.kind = VALUE_OBJECT, .object = function->object};
    }

    if (!cpython_call_named("rddfs.worker.tasks", "take_updates", &loaded, 1, &node->task->arena,
                            &updates, error))
        return false;
    wire_put_bytes(out, value_slice(updates));
    return true;
}

static bool put_done(const struct sink *sink, struct buffer *out, struct error *error) {
    struct task *task = sink->task;
    uint64_t python_records = MIN(task_metrics.python_records, task_metrics.records);
    size_t accumulating = 0;

    if (!task->settings->native)
        python_records = task_metrics.records;

    wire_put_number(out, sink->records);
    wire_put_digest(out, output_digest(sink->output));
    wire_put_number(out, task_metrics.hashed_objects);
    wire_put_number(out, task_metrics.input_bytes);
    wire_put_number(out, task_metrics.records - python_records);
    wire_put_number(out, python_records);
    wire_put_number(out, task_metrics.spill_bytes);
    wire_put_text(out, ""); /* our observer has the watchlist */

    for (size_t i = 0; i < task->node_count; i++)
        accumulating += (task->nodes[i].flags & STEP_ACCUMULATES) != 0;
    wire_put_number(out, accumulating);
    for (size_t i = 0; i < task->node_count; i++)
        if (task->nodes[i].flags & STEP_ACCUMULATES && !put_updates(&task->nodes[i], out, error))
            return false;
    return true;
}

static void report_profile(struct task *task) {
    struct message message = {0};
    struct buffer *out = message_start(&message, MESSAGE_PROFILE);

    for (struct node *node = task->nodes; node < task->nodes + task->node_count; node++) {
        for (size_t i = 0; i < node->body->function_count; i++) {
            if (node->body->functions[i].form.size) {
                wire_put_number(out, node_number(node));
                wire_put_number(out, false);
                function_put_profile(&node->functions[i], out);
            }
        }
        if (!read_profile_is_empty(&node->input_profile)) {
            wire_put_number(out, node_number(node));
            wire_put_number(out, true);
            read_profile_put(&node->input_profile, out);
        }
    }
    if (out->size)
        daemon_socket_send(&message);
    message_release(&message);
}

/* Bodies and shapes are never freed, so they too bound a worker's reuse. */
static void report_taint(bool is_tainted) {
    static bool has_reported;
    struct message message = {0};

    if (has_reported ||
        !(is_tainted || bodies_size() > MOST_KEPT_BODY_BYTES || shape_count() > MOST_KEPT_SHAPES))
        return;
    has_reported = true;
    message_start(&message, MESSAGE_TAINTED);
    daemon_socket_send(&message);
}

/* Fills `answer` with MESSAGE_DONE. */
static bool run(struct task *task, struct message *answer, struct error *error) {
    struct sink sink = {task, output_new_reported(task->settings->scratch, task->allowance), NULL,
                        0, FIRST_ROOM};
    struct value is_tainted = value_bool(true);
    struct error lesser;

    bool ok = begin(task, error) && write_root(&sink, error);
    if (ok)
        daemon_socket_hold();
    stores_finish(task, ok);
    if (!ok)
        stage_input_locate_error(task, error);

    /* A reader may want no more than the records before a failure. */
    if (ok || task->awaited)
        ok &= output_report(sink.output, ok ? error : &lesser);
    ok &= cpython_call_named("rddfs.worker.worker", "end_task", NULL, 0, &task->arena, &is_tainted,
                             ok ? error : &lesser);

    report_taint(is_tainted.integer);
    if (ok)
        report_profile(task);
    ok = ok && put_done(&sink, message_start(answer, MESSAGE_DONE), error);
    output_free(sink.output);
    return ok;
}

/* A function that belongs to no node is one of ours, which the root called to check a record. */
static size_t node_at_fault(const struct task *task) {
    for (size_t number = 0; number < task->node_count; number++)
        for (size_t i = 0; i < BODY_MOST_FUNCTIONS; i++)
            if (task->nodes[number].functions[i].object == task_metrics.failed_function)
                return number;
    return task->node_count - 1;
}

static void begin_reuse(void) {
    struct arena arena = {0};
    struct value nothing;
    struct error error;

    if (!cpython_call_named("rddfs.capture.taint", "begin_reuse", NULL, 0, &arena, &nothing,
                            &error))
        _exit(EXIT_NEEDS_NEW_WORKER);
    arena_release(&arena);
}

/* A blob that cannot be taken now is asked for like any other, and fails the task then. */
static bool receive_task(struct task *task, struct message *message,
                         const struct worker_settings *settings, struct error *error) {
    struct blob *first_input = NULL;

    for (daemon_socket_receive_any(message); message->type == MESSAGE_REUSE;
         daemon_socket_receive_any(message))
        begin_reuse();
    if (message->type == MESSAGE_BLOB) {
        first_input = blob_take(message, error);
        daemon_socket_receive_any(message);
    }

    bool taken = message->type == MESSAGE_TASK
                     ? task_take(task, message, settings, error)
                     : error_set(error, EIO, "the engine sent a worker an unexpected message");
    task->first_input = first_input;
    return taken;
}

void worker_serve(const struct worker_settings *settings) {
    struct message message = {0};
    struct error error;

    memory_keep_freed(LARGEST_HEAP_BLOCK, KEPT_HEAP); /* Every task allocates the same buffers. */
    for (;;) {
        struct task task = {0};

        task_metrics = (struct task_metrics){0};
        if (!receive_task(&task, &message, settings, &error) || !run(&task, &message, &error)) {
            message_put_error(&message, &error);
            if (task_metrics.failed_function)
                wire_put_number(&message.body, node_at_fault(&task));
        }

        /* Finalisers run first: the engine may kill a worker as soon as it has answered. */
        task_release(&task);
        daemon_socket_send(&message);
        daemon_socket_flush();
        stage_input_forget_shuffles();
    }
}
