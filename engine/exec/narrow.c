#include "exec/narrow.h"

#include "base/clock.h"
#include "exec/python_steps.h"
#include "record/aliases.h"

enum {
    MOST_FUSED_STEPS = 32
};

struct fused {
    struct node *const *steps;
    size_t count;
    struct binding *bindings[MOST_FUSED_STEPS];
};

static struct stream *interpret(struct stream *input, struct node *const *steps, size_t count,
                                struct error *error) {
    for (size_t i = 0; input && i < count; i++) {
        struct object *function = function_load(steps[i]->functions, error);

        if (!function) {
            stream_free(input);
            return NULL;
        }
        input = python_step_stream(input, steps[i]->kind, function,
                                   &steps[i]->functions->python_records);
    }
    return input;
}

static struct stream *replan(void *context, struct stream *input, struct verdict verdict,
                             struct error *error) {
    const struct fused *fused = context;

    if (verdict.kind == VERDICT_FANS_OUT)
        fused->steps[verdict.first - 1]->functions->fans_out = true;
    for (size_t i = verdict.first; i < fused->count && verdict.kind != VERDICT_FANS_OUT; i++)
        function_hand_over(fused->steps[i]->functions, verdict.kind == VERDICT_LOST);
    return input ? narrow_stream(input, fused->steps, fused->count, error) : NULL;
}

/* Gives the records of a batch one by one, until its time is up. */
struct rehearsal {
    struct stream stream;
    struct batch rest;
    int64_t deadline;
};

static bool rehearsal_next(struct stream *stream, struct batch *batch, struct error *error) {
    struct rehearsal *rehearsal = CONTAINER_OF(stream, struct rehearsal, stream);
    bool goes_on = rehearsal->rest.count && clock_now() < rehearsal->deadline;

    (void)error;
    *batch = (struct batch){.records = rehearsal->rest.records, .count = goes_on};
    rehearsal->rest.records += goes_on;
    rehearsal->rest.count -= goes_on;
    return true;
}

static void rehearsal_free(struct stream *stream) {
    (void)stream;
}

static bool rehearse(void *context, const struct batch *records, int64_t time) {
    const struct fused *fused = context;
    struct error error;
    uint64_t calls = 0;

    function_begin_rehearsal();

    int64_t began = clock_processor();
    struct rehearsal rehearsal = {{rehearsal_next, rehearsal_free}, *records, clock_now() + time};
    struct stream *stream = &rehearsal.stream;
    for (size_t i = 0; i < fused->count; i++)
        stream = python_step_stream(stream, fused->steps[i]->kind,
                                    fused->steps[i]->functions->object, &calls);

    struct batch batch;
    bool ok;
    while ((ok = stream_next(stream, &batch, &error)) && batch.count)
        continue;
    stream_free(stream);

    bool in_time = ok && !rehearsal.rest.count && clock_processor() - began < time;
    function_end_rehearsal();
    return in_time;
}

/* Whether one value may be in several of their records. */
static bool may_repeat_values(struct node *const *steps, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (steps[i]->kind != STEP_MAP && steps[i]->kind != STEP_FILTER &&
            steps[i]->kind != STEP_MAP_VALUES)
            return true;
    return false;
}

static bool takes_objects(const struct node *node) {
    return node && !node->functions->lowered &&
           (node_is_narrow(node) || node->kind == STEP_PARTITIONS || node->kind == STEP_PRODUCT);
}

/* Whether a later step may hold on to a record while the next is computed. */
static bool is_retained_later(const struct node *node) {
    for (node = node->reader; node; node = node->reader)
        if (node->kind == STEP_PARTITIONS || node->kind == STEP_PRODUCT ||
            node->kind == STEP_FOLD || (node->kind == STEP_SCATTER && node->body->function_count))
            return true;
    return false;
}

static bool may_be_left_unread(const struct node *node) {
    for (node = node->reader; node; node = node->reader)
        if (node->kind == STEP_PARTITIONS || node->kind == STEP_PRODUCT || node->kind == STEP_LIMIT)
            return true;
    return false;
}

void narrow_prepare(const struct task *task) {
    aliases.matter = false;
    for (const struct node *node = task->nodes; node < task->nodes + task->node_count; node++) {
        bool takes_records =
            node_is_narrow(node) || node->kind == STEP_PARTITIONS || node->kind == STEP_PRODUCT;

        aliases.matter |= takes_records && node->flags & STEP_CHANGES;
        batching.single |= node->flags & STEP_SHARES ||
                           (node->flags & STEP_ACCUMULATES && may_be_left_unread(node));
    }
}

static bool keeps_any_state(const struct task *task) {
    for (size_t i = 0; i < task->node_count; i++)
        if (task->nodes[i].flags & STEP_KEEPS_STATE)
            return true;
    return false;
}

/* An earlier kernel runs a batch ahead of a later one, which must not show. */
static size_t find_last_cut(struct node *const *steps, size_t count) {
    size_t last = 0;

    while (!batching.single && last + 1 < count &&
           !(steps[last]->flags & (STEP_CHANGES | STEP_ACCUMULATES)))
        last++;
    return last;
}

static struct kernel_options options_for(struct fused *fused, const struct stream *input) {
    struct node *const *steps = fused->steps;
    const struct node *last = steps[fused->count - 1];
    bool changed = node_is_changed_later(last), retained = is_retained_later(last), reuses = false;

    for (size_t i = 0; i < fused->count; i++)
        reuses |= kernel_form_reuses(steps[i]->body->functions[0].form);
    return (struct kernel_options){
        .bindings = fused->bindings,
        .partition = steps[0]->partition,
        .one_at_a_time = batching.single && (changed || may_be_left_unread(last)),
        .keeps_externals = changed || (retained && keeps_any_state(last->task)),
        .keeps_identity = takes_objects(last->reader) || (retained && reuses) ||
                          (changed && may_repeat_values(steps, fused->count)),
        .externals_are_fixed = !keeps_any_state(last->task),
        .fans_out = last->functions->fans_out,
        .ramps = !stream_is_python(input) && steps[0]->kind != STEP_PARTITIONS,
        .last_cut = steps[0]->kind == STEP_PARTITIONS ? 0 : find_last_cut(steps, fused->count),
        .replan = replan,
        .rehearse = rehearse,
        .context = fused};
}

static struct stream *fuse(struct stream *input, struct node *const *steps, size_t count,
                           struct error *error) {
    struct fused *fused = arena_allocate(&steps[0]->task->arena, sizeof *fused);
    struct slice forms[MOST_FUSED_STEPS];

    *fused = (struct fused){steps, count, {0}};

    struct kernel_options options = options_for(fused, input);
    bool adopts = may_repeat_values(steps, count) &&
                  (aliases.watched || node_is_changed_later(steps[count - 1]));
    struct digest key = {adopts, 0};
    for (size_t i = 0; i < count; i++) {
        fused->bindings[i] = steps[i]->functions->binding;
        forms[i] = steps[i]->body->functions[0].form;
        key = digest_join(key, steps[i]->body->digest);
    }

    struct kernel *kernel = body_fused_kernel(key, forms, count, adopts, error);
    if (kernel)
        return kernel_stream(kernel, input, options);
    stream_free(input);
    return NULL;
}

static size_t count_lowered(struct node *const *steps, size_t count) {
    size_t lowered = 0;

    while (lowered < count && steps[lowered]->functions->lowered)
        lowered++;
    return lowered;
}

static size_t count_to_fuse(struct node *const *steps, size_t lowered) {
    size_t count = 1;

    while (count < MIN(lowered, MOST_FUSED_STEPS) && !steps[count - 1]->functions->fans_out)
        count++;
    return count;
}

struct stream *narrow_stream(struct stream *input, struct node *const *steps, size_t count,
                             struct error *error) {
    for (size_t i = 0; input && i < count; i++) {
        if (steps[i]->functions->lowered && !function_bind(steps[i]->functions, error)) {
            stream_free(input);
            return NULL;
        }
    }
    for (size_t done = 0, taken; input && done < count; done += taken) {
        size_t lowered = count_lowered(steps + done, count - done);

        /* Leaving CPython is a loss if the records have to return to it, for a later step or
         * because they are objects. Looking at one runs ahead of the steps that follow. */
        bool native =
            lowered && !(stream_is_python(input) && (done + lowered < count || batching.single ||
                                                     python_stream_starts_with_object(input)));

        taken = native ? count_to_fuse(steps + done, lowered) : MAX(lowered, 1);
        input = (native ? fuse : interpret)(input, steps + done, taken, error);
    }
    return input;
}
