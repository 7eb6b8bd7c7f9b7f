#include "sched/spark_backend.h"

#include "sched/task.h"

/* Our library goes last, so that `pyspark` is the real one. */
static const char boot[] = "import sys; sys.path.append(sys.argv[1]); "
                           "from rddfs.cluster import gateway; gateway.main()";

struct spark_backend {
    struct backend backend;
    const struct engine_options *options;
    struct zygote *gateway;

    pthread_mutex_t lock;
    struct map evaluations; /* retained: those for which the gateway may be keeping something */
};

/* What a script persists stays on the executors. Only each partition's total is worth fetching. */
static bool is_stored(struct part part) {
    bool is_total = part.step->kind == STEP_COUNT || part.step->kind == STEP_SUM;

    return part.partition == PART_ALL || (is_total && part.step->level != STORAGE_NONE);
}

static struct process *start_worker(struct backend *backend, struct evaluation *evaluation,
                                    struct error *error) {
    struct spark_backend *cluster = CONTAINER_OF(backend, struct spark_backend, backend);

    pthread_mutex_lock(&cluster->lock);
    if (!map_get(&cluster->evaluations, map_key_number(evaluation->id)))
        map_put(&cluster->evaluations, map_key_number(evaluation->id),
                evaluation_retain(evaluation));
    pthread_mutex_unlock(&cluster->lock);
    return process_new(cluster->gateway, cluster->options, ROLE_WORKER, evaluation, error);
}

/* Lets go of the evaluations that nobody else holds, and lists them for the gateway to do the same.
 */
static void put_ended_evaluations(struct spark_backend *cluster, struct buffer *out) {
    VECTOR(struct evaluation *) ended = {0};
    size_t position = 0;

    pthread_mutex_lock(&cluster->lock);
    for (struct evaluation *evaluation; (evaluation = map_next(&cluster->evaluations, &position));)
        if (evaluation->references == 1)
            vector_push(&ended, evaluation);

    wire_put_number(out, ended.count);
    vector_each (evaluation, &ended) {
        wire_put_number(out, (*evaluation)->id);
        map_remove(&cluster->evaluations, map_key_number((*evaluation)->id));
        evaluation_release(*evaluation);
    }
    pthread_mutex_unlock(&cluster->lock);
    vector_release(&ended);
}

static void extend_task(struct backend *backend, const struct task *task, struct buffer *out) {
    struct evaluation *evaluation = task->job->evaluation;

    vector_each (node, &task->stage.nodes) {
        wire_put_number(out, (uintptr_t)node->part.step);
        wire_put_number(out, is_stored(node->part) ? STORAGE_NONE : node->part.step->level);
    }
    wire_put_number(out, task_is_barrier(task));
    wire_put_number(out, evaluation->id);
    wire_put_text(out, evaluation->name);
    put_ended_evaluations(CONTAINER_OF(backend, struct spark_backend, backend), out);
    evaluation_list_attachments(evaluation, out);
}

static void release_evaluation(void *evaluation) {
    evaluation_release(evaluation);
}

static void spark_backend_free(struct backend *backend) {
    struct spark_backend *cluster = CONTAINER_OF(backend, struct spark_backend, backend);

    zygote_free(cluster->gateway);
    map_release(&cluster->evaluations, release_evaluation);
    pthread_mutex_destroy(&cluster->lock);
    free(cluster);
}

struct backend *spark_backend_new(const struct engine_options *options, struct error *error) {
    struct zygote *gateway = zygote_new(options, boot, error);
    if (!gateway)
        return NULL;

    struct spark_backend *cluster = NEW(struct spark_backend);
    cluster->backend = (struct backend){.keeps_shuffles = true,
                                        .is_stored = is_stored,
                                        .start_worker = start_worker,
                                        .extend_task = extend_task,
                                        .free = spark_backend_free};
    cluster->options = options;
    cluster->gateway = gateway;
    pthread_mutex_init(&cluster->lock, NULL);
    return &cluster->backend;
}
