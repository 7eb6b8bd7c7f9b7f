#include "sched/spark_backend.h"

#include "sched/task.h"

/* Our library goes last, so that `pyspark` is the real one. */
static const char boot[] = "import sys; sys.path.append(sys.argv[1]); "
                           "from rddfs.cluster import gateway; gateway.main()";

struct cluster {
    struct backend backend;
    const struct engine_options *options;
    struct zygote *gateway;

    pthread_mutex_t lock;
    struct map scopes; /* retained: those for which the gateway may be keeping something */
};

/* What a script persists stays on the executors. Only each partition's total is worth fetching. */
static bool is_stored(struct part part) {
    bool is_total = part.step->kind == STEP_COUNT || part.step->kind == STEP_SUM;

    return part.partition == PART_ALL || (is_total && part.step->level != STORAGE_NONE);
}

static struct process *hire(struct backend *backend, struct scope *scope, struct error *error) {
    struct cluster *cluster = CONTAINER_OF(backend, struct cluster, backend);

    pthread_mutex_lock(&cluster->lock);
    if (!map_get(&cluster->scopes, map_key_number(scope->id)))
        map_put(&cluster->scopes, map_key_number(scope->id), scope_retain(scope));
    pthread_mutex_unlock(&cluster->lock);
    return process_new(cluster->gateway, cluster->options, ROLE_WORKER, scope->on_terminal, error);
}

/* Lets go of the scopes that nobody else holds, and lists them for the gateway to do the same. */
static void put_ended_scopes(struct cluster *cluster, struct buffer *out) {
    VECTOR(struct scope *) ended = {0};
    size_t position = 0;

    pthread_mutex_lock(&cluster->lock);
    for (struct scope *scope; (scope = map_next(&cluster->scopes, &position));)
        if (scope->references == 1)
            vector_push(&ended, scope);

    wire_put_number(out, ended.count);
    vector_each (scope, &ended) {
        wire_put_number(out, (*scope)->id);
        map_remove(&cluster->scopes, map_key_number((*scope)->id));
        scope_release(*scope);
    }
    pthread_mutex_unlock(&cluster->lock);
    vector_release(&ended);
}

static void brief(struct backend *backend, const struct task *task, struct buffer *out) {
    struct scope *scope = task->job->scope;

    vector_each (node, &task->stage.nodes) {
        wire_put_number(out, (uintptr_t)node->part.step);
        wire_put_number(out, is_stored(node->part) ? STORAGE_NONE : node->part.step->level);
    }
    wire_put_number(out, task_is_barrier(task));
    wire_put_number(out, scope->id);
    wire_put_text(out, scope->name);
    put_ended_scopes(CONTAINER_OF(backend, struct cluster, backend), out);
    scope_list_attachments(scope, out);
}

static void release_scope(void *scope) {
    scope_release(scope);
}

static void cluster_free(struct backend *backend) {
    struct cluster *cluster = CONTAINER_OF(backend, struct cluster, backend);

    zygote_free(cluster->gateway);
    map_release(&cluster->scopes, release_scope);
    pthread_mutex_destroy(&cluster->lock);
    free(cluster);
}

struct backend *cluster_new(const struct engine_options *options, struct error *error) {
    struct zygote *gateway = zygote_new(options, boot, error);
    if (!gateway)
        return NULL;

    struct cluster *cluster = NEW(struct cluster);
    cluster->backend = (struct backend){.keeps_shuffles = true,
                                        .is_stored = is_stored,
                                        .hire = hire,
                                        .brief = brief,
                                        .free = cluster_free};
    cluster->options = options;
    cluster->gateway = gateway;
    pthread_mutex_init(&cluster->lock, NULL);
    return &cluster->backend;
}
