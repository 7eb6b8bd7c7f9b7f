#include "sched/local_backend.h"

#include "source/splits/growth.h"

struct local_backend {
    struct backend backend;
    struct zygote *zygote;
    const struct engine_options *options;
};

/* A scatter that only its own gather reads is kept just to be taken up when its block has grown. */
static bool is_run_by_its_gather(struct part part) {
    if (part.step->kind != STEP_SCATTER || !(part.step->flags & STEP_LOCAL) ||
        !part.step->is_on_grid)
        return false;
    while (part.step->kind != STEP_FILES && part.step->is_on_grid)
        part = part_input(part, 0);
    return part.step->kind == STEP_FILES &&
           !(digest_known(split_start(part.step->source, part.partition)) &&
             split_may_grow(part.step->source, part.partition));
}

static bool is_stored(struct part part) {
    return step_is_stored(part.step) && !is_run_by_its_gather(part);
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
