#include "exec/store_stream.h"

#include "base/clock.h"
#include "columns/column_writer.h"
#include "exec/blob_stream.h"
#include "exec/narrow.h"
#include "exec/stage_input.h"
#include "record/aliases.h"
#include "work/daemon_socket.h"

enum {
    FEW_RECORDS = 8192,
    LARGEST_HEAP_BLOCK = 16 << 20,
    KEPT_HEAP = 64 << 20,
    FEW_BYTES = 1 << 20,
    LARGEST_ON_DISK = 256 << 20, /* of one part, which may be endless */
    UNNOTICED_SHARE = 32,        /* of the time that computing takes */

    /* Stored bytes a microsecond. What computes faster is no slower than reading it back. */
    READING_RATE = 700,
    FIELDS_FOR_EACH_READ = 4, /* at most; a question reads only so much of a record */
    RATE_ON_COLUMNS = 50      /* lower, since unless it is stored its records are not even built */
};

struct store {
    struct node_order order;
    enum store_outcome outcome;
    bool is_whole;

    struct column_writer *writer; /* NULL once it has been refused */
    struct output *output;
    uint64_t records; /* with those of an earlier output */
    uint64_t copied;  /* bytes of that */
    int64_t computing, writing;
    bool is_on_columns; /* its steps take one record at a time from what is stored already */
    uint32_t fields;    /* of a recent record */
};

struct tee {
    struct stream stream;
    struct task *task;
    struct store *store;
    struct stream *earlier; /* comes first, unless NULL */
    struct stream *input;
};

static void refuse(struct store *store, enum store_outcome why) {
    column_writer_free(store->writer);
    output_free(store->output);
    store->writer = NULL;
    store->output = NULL;
    store->outcome = why;
}

static uint64_t highest_rate(const struct store *store) {
    if (store->is_on_columns && !task_metrics.python_records)
        return RATE_ON_COLUMNS;
    return (uint64_t)READING_RATE * MIN(MAX(store->fields, 1), FIELDS_FOR_EACH_READ);
}

static void weigh(struct store *store, const struct task *task) {
    uint64_t bytes = output_size(store->output) - store->copied;
    bool is_small = store->records <= FEW_RECORDS && bytes <= FEW_BYTES;

    if (!column_writer_is_exact(store->writer))
        refuse(store, STORE_NOT_EXACT);
    else if (store->order.terms == STORE_IF_SMALL && !is_small &&
             store->writing > store->computing / UNNOTICED_SHARE)
        refuse(store, STORE_NOT_SMALL);
    else if (bytes > MAX(task->allowance, LARGEST_ON_DISK) ||
             (bytes > FEW_BYTES && bytes > (uint64_t)store->computing / 1000 * highest_rate(store)))
        refuse(store, STORE_DOES_NOT_PAY);
}

/* Writing a group would read all of it, and it may not fit in memory. */
static bool holds_group(const struct value *value) {
    for (size_t i = 0; i < item_count(*value); i++)
        if (!is_scalar(value->items[i]) && holds_group(&value->items[i]))
            return true;
    return value->kind == VALUE_GROUP;
}

static void write_batch(struct store *store, const struct task *task, const struct batch *batch) {
    struct buffer *out = output_buffer(store->output);
    struct error *ignored = NEW(struct error);

    for (size_t i = 0; i < batch->count; i++)
        aliases_see(batch->records[i]);
    store->records += batch->count;
    store->is_whole = !batch->count;
    if (store->is_whole)
        column_writer_flush(store->writer, out);
    else
        store->fields = item_count(*batch->records) ? batch->records->size : 1;

    if (aliases.found || (batch->count && (holds_group(batch->records) ||
                                           !column_writer_add(store->writer, batch, out, ignored))))
        refuse(store, STORE_NOT_EXACT);
    else if (!output_commit(store->output, ignored))
        refuse(store, STORE_DOES_NOT_PAY);
    else
        weigh(store, task);
    free(ignored);
}

static bool tee_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct tee *tee = CONTAINER_OF(stream, struct tee, stream);
    struct store *store = tee->store;

    if (tee->earlier && !stream_next(tee->earlier, batch, error))
        return false;
    if (tee->earlier && batch->count)
        return true;
    if (!store->writer || store->is_whole)
        return stream_next(tee->input, batch, error);

    /* What the steps after it do with their own objects is of no account. */
    bool was_watched = aliases.watched;
    int64_t began = clock_now();
    aliases.watched = true;

    bool ok = stream_next(tee->input, batch, error);
    int64_t computed = clock_now();
    store->computing += computed - began;
    if (ok)
        write_batch(store, tee->task, batch);
    store->writing += clock_now() - computed;
    aliases.watched = was_watched;
    return ok;
}

static void tee_demand(struct stream *stream, struct demand demand) {
    struct tee *tee = CONTAINER_OF(stream, struct tee, stream);

    if (tee->earlier)
        stream_demand(tee->earlier, (struct demand){.chunks = demand.chunks});
}

static void tee_free(struct stream *stream) {
    struct tee *tee = CONTAINER_OF(stream, struct tee, stream);

    stream_free(tee->earlier);
    stream_free(tee->input);
    free(tee);
}

/* The block has grown since it was stored, and the node's input is only what is new. */
static bool take_up(struct tee *tee, struct error *error) {
    struct store *store = tee->store;
    struct blob *earlier = stage_input_fetch_earlier(error);
    struct blobs blobs = {0};

    if (!earlier)
        return false;
    store->records = tee->task->earlier_records;
    store->copied = blob_size(earlier);
    if (!output_copy(store->output, earlier, 0, error))
        refuse(store, STORE_DOES_NOT_PAY);
    vector_push(&blobs.list, earlier);
    tee->earlier = blob_stream(blobs);
    return true;
}

static bool starts_from_columns(const struct node *node) {
    while (node_is_narrow(node))
        node = node->inputs[0];
    return node->kind == STEP_STORED;
}

struct stream *store_stream(struct node *node,
                            struct stream *(*open)(struct node *, struct error *),
                            struct error *error) {
    if (node->store)
        return open(node, error);

    struct task *task = node->task;
    struct store *store = node->store = arena_allocate(&task->arena, sizeof *store);
    struct tee *tee = NEW(struct tee);
    bool was_watched = aliases.watched;
    int64_t began = clock_now();

    *tee = (struct tee){{tee_next, tee_free, tee_demand}, task, store, NULL, NULL};
    *store =
        (struct store){.order = node->order,
                       .is_on_columns = starts_from_columns(node),
                       .writer = column_writer_new(false),
                       .output = output_new_headless(task->settings->scratch, task->allowance)};
    if (node->order.terms == STORE_IF_IT_PAYS) /* Each chunk is built in buffers of its own. */
        memory_keep_freed(LARGEST_HEAP_BLOCK, KEPT_HEAP);
    aliases.watched = true;
    tee->input = open(node, error);
    store->computing = clock_now() - began;
    aliases.watched = was_watched;

    bool is_resumed = task->resumes_store && task->resumed == node->order.named;
    if (tee->input && (!is_resumed || take_up(tee, error)))
        return &tee->stream;
    tee_free(&tee->stream);
    return NULL;
}

static void report(struct store *store) {
    struct message message = {0};
    struct error ignored;
    struct blob *records = store->output ? output_finish(store->output, &ignored) : NULL;

    store->output = NULL;
    if (!records && store->outcome == STORE_MADE)
        store->outcome = STORE_DOES_NOT_PAY;

    struct buffer *out = message_start(&message, MESSAGE_STORE);
    wire_put_number(out, node_number(store->order.named));
    wire_put_number(out, store->outcome);
    wire_put_number(out, store->records);
    daemon_socket_send(&message);
    if (records) {
        message_start(&message, MESSAGE_BLOB);
        blob_put(records, &message);
        daemon_socket_send(&message);
    }
    message_release(&message);
    blob_release(records);
}

void stores_finish(struct task *task, bool succeeded) {
    bool had_aliases = aliases_end_watch();

    for (struct node *node = task->nodes; node < task->nodes + task->node_count; node++) {
        struct store *store = node->store;

        if (!store)
            continue;
        if (had_aliases && store->writer)
            refuse(store, STORE_NOT_EXACT);
        if (succeeded && (store->is_whole || store->outcome != STORE_MADE))
            report(store);
        refuse(store, store->outcome);
    }
}
