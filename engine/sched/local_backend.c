#include "sched/local_backend.h"

struct local_backend {
    struct backend backend;
    struct zygote *zygote;
    const struct engine_options *options;
};

static bool is_stored(struct part part) {
    return step_is_stored(part.step);
}

static struct process *start_worker(struct backend *backend, struct evaluation *evaluation,
                                    struct error *error) {
    struct local_backend *builtin = CONTAINER_OF(backend, struct local_backend, backend);

    return process_new(builtin->zygote, builtin->options, ROLE_WORKER, evaluation, error);
}

static void local_backend_free(struct backend *backend) {
    free(CONTAINER_OF(backend, struct local_backend, backend));
}

struct backend *local_backend_new(struct zygote *zygote, const struct engine_options *options) {
    struct local_backend *builtin = NEW(struct local_backend);

    *builtin = (struct local_backend){
        {.is_stored = is_stored, .start_worker = start_worker, .free = local_backend_free},
        zygote,
        options};
    return &builtin->backend;
}
