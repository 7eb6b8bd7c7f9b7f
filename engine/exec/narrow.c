#include "exec/narrow.h"

#include "exec/python_steps.h"

enum {
    MOST_FUSED_STEPS = 32
};

/* What stands in for a kernel when it bails out. */
struct fused {
    struct node *const *steps;
    size_t count;
};

static struct stream *interpret(struct stream *input, struct node *const *steps, size_t count,
                                struct error *error) {
    for (size_t i = 0; input && i < count; i++) {
        struct object *function = function_load(steps[i]->functions, error);

        if (!function) {
            stream_free(input);
            return NULL;
        }
        input = python_step_stream(input, steps[i]->kind, function);
    }
    return input;
}

static struct stream *interpret_one(void *context, struct value record, struct error *error) {
    const struct fused *fused = context;

    return interpret(python_record_stream(record, error), fused->steps, fused->count, error);
}

static struct stream *fuse(struct stream *input, struct node *const *steps, size_t count,
                           struct error *error) {
    struct kernel_step forms[MOST_FUSED_STEPS];
    struct digest key = {0};

    for (size_t i = 0; i < count; i++) {
        forms[i] = (struct kernel_step){steps[i]->kind, steps[i]->body->functions[0].form};
        key = digest_join(digest_join_number(key, steps[i]->kind), steps[i]->body->digest);
    }

    struct kernel *kernel = body_fused_kernel(key, forms, count);
    if (!kernel)
        return interpret(input, steps, count, error);

    struct fused *fused =
        arena_copy(&steps[0]->task->arena, &(struct fused){steps, count}, sizeof *fused);
    return kernel_stream(kernel, input, (struct kernel_fallback){interpret_one, fused});
}

static size_t count_lowered(struct node *const *steps, size_t count) {
    size_t lowered = 0;

    while (lowered < count && steps[lowered]->body->functions[0].form.size)
        lowered++;
    return lowered;
}

struct stream *narrow_stream(struct stream *input, struct node *const *steps, size_t count,
                             struct error *error) {
    for (size_t done = 0, taken; input && done < count; done += taken) {
        size_t lowered = count_lowered(steps + done, count - done);

        /* Leaving CPython is a loss if the records have to return to it, for a later step or
         * because the kernel can only bail out on them. */
        bool native =
            lowered && !(stream_is_python(input) &&
                         (done + lowered < count || python_stream_starts_with_object(input)));

        taken = native ? MIN(lowered, MOST_FUSED_STEPS) : MAX(lowered, 1);
        input = (native ? fuse : interpret)(input, steps + done, taken, error);
    }
    return input;
}
