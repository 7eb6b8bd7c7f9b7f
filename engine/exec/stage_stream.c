#include "exec/stage_stream.h"

#include <stdlib.h>

#include "exec/column_chunks.h"
#include "exec/contenders.h"
#include "exec/fold.h"
#include "exec/narrow.h"
#include "exec/python_steps.h"
#include "exec/range.h"
#include "exec/render_stream.h"
#include "exec/stage_input.h"
#include "exec/store_stream.h"

/* A step that needs no function: a chain of inputs, a limit or a count. */
struct relay {
    struct stream stream;
    struct node *node;
    struct stream *input; /* NULL before it is opened, and after its end */
    bool has_ended;       /* its last input has, which is a split and stays open */
    size_t opened;
    uint64_t records; /* taken from the inputs */
    struct value total;
    struct demand demand; /* of each input */
    struct tally tally;
};

/* Closes the input, and lets go of its functions: a chain may have a copy of them per file. */
static void relay_advance(struct relay *relay) {
    /* Later steps may yet find fault with a split's last records (input_faults.h). */
    relay->has_ended = relay->node->input_count == 1 && relay->node->inputs[0]->kind == STEP_FILES;
    if (relay->has_ended)
        return;

    stream_free(relay->input);
    relay->input = NULL;
    if (relay->node->input_count == 1)
        return;

    for (struct node *done = relay->node->inputs[relay->opened - 1];; done = done->inputs[0]) {
        node_unload(done);
        if (done->input_count != 1)
            break;
    }
}

static bool chain_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct relay *relay = CONTAINER_OF(stream, struct relay, stream);

    *batch = (struct batch){0};
    while (!relay->has_ended && (relay->input || relay->opened < relay->node->input_count)) {
        if (!relay->input &&
            (relay->input = stage_open(relay->node->inputs[relay->opened++], error)))
            stream_demand(relay->input, relay->demand);
        if (!relay->input || !stream_next(relay->input, batch, error))
            return false;
        if (batch->count)
            break;
        relay_advance(relay);
    }
    return true;
}

static bool limit_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct relay *relay = CONTAINER_OF(stream, struct relay, stream);
    uint64_t wanted = relay->node->option - relay->records;

    *batch = (struct batch){0};
    if (!wanted)
        return true;

    if (!relay->opened) {
        relay->input = stage_open(relay->node->inputs[relay->opened++], error);
        if (!relay->input)
            return false;
        if (stream_is_python(relay->input))
            python_stream_limit(relay->input, wanted);
        kernel_stream_limit(relay->input, wanted);
    }
    if (!chain_next(stream, batch, error))
        return false;

    batch->count = MIN(batch->count, wanted);
    relay->records += batch->count;
    return true;
}

static bool count_tally(struct tally *tally, const struct tallied *tallied, bool *taken,
                        struct error *error) {
    (void)error;
    for (size_t i = 0; i < tallied->distinct.count; i++)
        CONTAINER_OF(tally, struct relay, tally)->records += tallied->counts[i];
    return *taken = true;
}

static bool count_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct relay *relay = CONTAINER_OF(stream, struct relay, stream);
    bool counted = relay->opened > 0;

    relay->tally.take = count_tally;
    relay->demand = (struct demand){.chunks = true, .only_counts = true, .tally = &relay->tally};
    do {
        if (!chain_next(stream, batch, error))
            return false;
        relay->records += batch->count;
    } while (batch->count);

    const struct value *earlier = relay->node->task->earlier_state;
    relay->total = value_int((int64_t)relay->records + (earlier ? earlier->integer : 0));
    *batch = (struct batch){&relay->total, counted ? 0 : 1, NULL};
    return true;
}

static void chain_demand(struct stream *stream, struct demand demand) {
    if (stream->next == chain_next)
        CONTAINER_OF(stream, struct relay, stream)->demand = demand;
}

static void relay_free(struct stream *stream) {
    struct relay *relay = CONTAINER_OF(stream, struct relay, stream);

    stream_free(relay->input);
    free(relay);
}

static struct stream *open_relay(struct node *node,
                                 bool (*next)(struct stream *, struct batch *, struct error *)) {
    struct relay *relay = NEW(struct relay);

    relay->stream = (struct stream){next, relay_free, chain_demand};
    relay->node = node;
    return &relay->stream;
}

static struct stream *open_lazily(void *node, struct error *error) {
    return stage_open(node, error);
}

static struct stream *open_chain(void *node, struct error *error) {
    (void)error;
    return open_relay(node, chain_next); /* which opens an input only if it is read */
}

static struct stream *open_partition_function(struct node *node, struct error *error) {
    struct object *function = function_load(node->functions, error);
    if (!function)
        return NULL;

    /* To a profile, the partition is one record. */
    node->functions->python_records++;
    if (node->option == PARTITIONS_CHAINED)
        return python_partition_stream(function, node->partition,
                                       &(struct lazy_input){open_chain, node}, 1, error);

    struct lazy_input *inputs =
        arena_allocate(&node->task->arena, node->input_count * sizeof *inputs);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = (struct lazy_input){open_lazily, node->inputs[i]};
    return python_partition_stream(function, node->partition, inputs, node->input_count, error);
}

/* The machine cannot leave a function of a partition half-way, so it keeps off CPython's objects.
 */
static bool may_run_natively(const struct node *node) {
    if (node->kind != STEP_PARTITIONS || !node->functions->lowered)
        return false;

    const struct node *input = node->inputs[node->input_count - 1];
    return input->functions->lowered || (!node_is_narrow(input) && input->kind != STEP_PARTITIONS &&
                                         input->kind != STEP_PRODUCT);
}

static bool is_stored_before(const struct node *node, const struct node *last) {
    return node != last && node->order.named;
}

/* Takes all the narrow steps that end here at once, so that a long lineage needs no deep stack. */
static struct stream *open_narrow(struct node *last, struct error *error) {
    struct node *source = last;
    size_t count = 0;

    for (; node_is_narrow(source) && !is_stored_before(source, last); source = source->inputs[0])
        count++;

    bool is_stored = is_stored_before(source, last);
    if (!is_stored && may_run_natively(source) && !function_bind(source->functions, error))
        return NULL;

    bool from_source = !is_stored && may_run_natively(source);
    count += from_source;
    struct node **steps = arena_allocate(&last->task->arena, count * sizeof(struct node *));
    for (size_t i = count; i--; last = last->inputs[0])
        steps[i] = last;

    struct stream *input;
    if (from_source)
        input = open_chain(source, error);
    else if (source->kind == STEP_PARTITIONS && !is_stored)
        input = open_partition_function(source, error);
    else
        input = stage_open(source, error);
    return narrow_stream(input, steps, count, error);
}

static bool resumed_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct relay *relay = CONTAINER_OF(stream, struct relay, stream);

    stream->next = chain_next;
    relay->total = *relay->node->task->earlier_state;
    *batch = (struct batch){&relay->total, 1, NULL};
    (void)error;
    return true;
}

/* An earlier state goes in as the first record, which then takes the place of the zero. */
static struct stream *open_fold(struct node *node, struct error *error) {
    bool resumes = node->task->earlier_state;
    struct stream *input =
        resumes ? open_relay(node, resumed_next) : stage_open(node->inputs[0], error);
    if (!input)
        return NULL;
    if (node->kind == STEP_SUM)
        return sum_stream(input);

    struct function *functions = node->functions;
    return fold_stream(input, &functions[0],
                       node->body->function_count > 1 && !resumes ? &functions[1] : NULL,
                       node->option);
}

static struct stream *compute(struct node *node, struct error *error) {
    switch (node->kind) {
    case STEP_FILES:
    case STEP_LITERAL:
    case STEP_STORED:
    case STEP_GATHER:
        return stage_input_open(node, error);
    case STEP_MAP ... STEP_FLAT_MAP_VALUES:
    case STEP_PARTITIONS:
        return open_narrow(node, error);
    case STEP_PRODUCT:
        return open_partition_function(node, error);
    case STEP_UNION:
    case STEP_COALESCE:
        return open_relay(node, chain_next);
    case STEP_LIMIT:
        return open_relay(node, limit_next);
    case STEP_COUNT:
        return open_relay(node, count_next);
    case STEP_RENDER:
        return render_stream(node, stage_open(node->inputs[0], error), error);
    case STEP_CONTENDERS:
        return contenders_stream(stage_open(node->inputs[0], error), node->option / 2,
                                 node->option % 2);
    case STEP_RANGE:
        return range_stream(stage_open(node->inputs[0], error), error);
    case STEP_COLUMNS:
        return column_chunks_stream(stage_open(node->inputs[0], error),
                                    node->body->function_count ? node->functions : NULL);
    case STEP_FOLD:
    case STEP_SUM:
        return open_fold(node, error);
    default:
        error_format(error, EIO, "a task has a scatter elsewhere than at its root");
        return NULL;
    }
}

struct stream *stage_open(struct node *node, struct error *error) {
    return node->order.named ? store_stream(node, compute, error) : compute(node, error);
}
