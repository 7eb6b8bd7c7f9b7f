#include "exec/narrow.h"

#include "exec/python_steps.h"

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

static struct stream *replan(void *context, struct stream *input, size_t first,
                             struct error *error) {
    const struct fused *fused = context;

    for (size_t i = first; i < fused->count; i++)
        fused->steps[i]->functions->lowered = false;
    return narrow_stream(input, fused->steps, fused->count, error);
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

static bool any_keeps_state(const struct task *task) {
    for (size_t i = 0; i < task->node_count; i++)
        if (task->nodes[i].flags & STEP_KEEPS_STATE)
            return true;
    return false;
}

static struct kernel_options options_for(struct fused *fused) {
    const struct node *last = fused->steps[fused->count - 1];
    struct kernel_options options = {.bindings = fused->bindings,
                                     .partition = fused->steps[0]->partition,
                                     .changed_later = node_is_changed_later(last),
                                     .externals_are_fixed = !any_keeps_state(last->task),
                                     .replan = replan,
                                     .context = fused};

    options.keeps_identity =
        takes_objects(last->reader) ||
        (options.changed_later && may_repeat_values(fused->steps, fused->count));
    return options;
}

static struct stream *fuse(struct stream *input, struct node *const *steps, size_t count,
                           struct error *error) {
    struct fused *fused = arena_allocate(&steps[0]->task->arena, sizeof *fused);
    struct slice forms[MOST_FUSED_STEPS];

    *fused = (struct fused){steps, count, {0}};

    struct kernel_options options = options_for(fused);
    bool adopts = options.keeps_identity && options.changed_later;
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

/* An earlier kernel runs a batch ahead of a later one, which must not show. */
static size_t count_to_fuse(struct node *const *steps, size_t lowered) {
    size_t most = MIN(lowered, MOST_FUSED_STEPS);

    for (size_t i = 0; i < most && !batching.single; i++) {
        if (steps[i]->flags & (STEP_CHANGES | STEP_ACCUMULATES))
            break;
        if (kernel_form_fans_out(steps[i]->body->functions[0].form))
            return i + 1;
    }
    return most;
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
