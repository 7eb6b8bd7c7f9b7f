#include "sched/local_backend.h"

struct builtin {
    struct backend backend;
    struct zygote *zygote;
    const struct engine_options *options;
};

static bool is_stored(struct part part) {
    return step_is_stored(part.step);
}

static struct process *hire(struct backend *backend, struct scope *scope, struct error *error) {
    struct builtin *builtin = CONTAINER_OF(backend, struct builtin, backend);

    return process_new(builtin->zygote, builtin->options, ROLE_WORKER, scope->on_terminal, error);
}

static void builtin_free(struct backend *backend) {
    free(CONTAINER_OF(backend, struct builtin, backend));
}

struct backend *builtin_new(struct zygote *zygote, const struct engine_options *options) {
    struct builtin *builtin = NEW(struct builtin);

    *builtin = (struct builtin){
        {.is_stored = is_stored, .hire = hire, .free = builtin_free}, zygote, options};
    return &builtin->backend;
}
