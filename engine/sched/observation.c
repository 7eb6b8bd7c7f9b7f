#include "sched/observation.h"

#include <stdlib.h>

#define LONG_REST SECOND

enum {
    MOST_KEPT_BYTES = 64 << 20
};

/* Each follows the notice's text. */
static const char *const explanations[OBSERVER_NOTICES] = {
    [OBSERVER_UNFILTERED] = "",
    [OBSERVER_PRIVILEGED] = " gains rights as it starts, and cannot while it is observed",
};

struct observation *observation_new(void) {
    struct observation *observation = NEW(struct observation);

    observation->references = 1;
    observation->began = clock_wall();
    observation->readings = watchlist_new();
    pthread_mutex_init(&observation->lock, NULL);
    return observation;
}

struct observation *observation_retain(struct observation *observation) {
    observation->references++;
    return observation;
}

static void release_output(void *blob) {
    blob_release(blob);
}

void observation_release(struct observation *observation) {
    if (!observation || --observation->references)
        return;
    for (size_t i = 0; i < OBSERVER_NOTICES; i++)
        free(observation->notices[i]);
    map_release(&observation->outputs, release_output);
    watchlist_free(observation->readings);
    pthread_mutex_destroy(&observation->lock);
    free(observation);
}

static void notify(void *context, enum observer_notice notice, const char *text) {
    struct observation *observation = context;

    pthread_mutex_lock(&observation->lock);
    if (!observation->notices[notice])
        observation->notices[notice] = string_copy(text);
    pthread_mutex_unlock(&observation->lock);
}

struct observer_client observation_client(struct observation *observation,
                                          struct watchlist *watch) {
    pthread_mutex_lock(&observation->lock);
    bool may_filter = !observation->notices[OBSERVER_PRIVILEGED];
    pthread_mutex_unlock(&observation->lock);

    return (struct observer_client){
        .watch = watch, .may_filter = may_filter, .notify = notify, .context = observation};
}

uint64_t observation_keep(struct observation *observation, struct digest key, struct blob *output) {
    uint64_t size = sizeof *output + blob_size(output) + output->meta.size;

    pthread_mutex_lock(&observation->lock);
    struct blob *earlier = map_remove(&observation->outputs, key);
    if (earlier || observation->outputs_size + size <= MOST_KEPT_BYTES)
        map_put(&observation->outputs, key, blob_retain(output));
    if (earlier || observation->outputs_size + size > MOST_KEPT_BYTES)
        size = 0;
    observation->outputs_size += size;
    pthread_mutex_unlock(&observation->lock);
    blob_release(earlier);
    return size;
}

struct blob *observation_recall(struct observation *observation, struct digest key) {
    pthread_mutex_lock(&observation->lock);
    struct blob *output = map_get(&observation->outputs, key);
    if (output)
        blob_retain(output);
    pthread_mutex_unlock(&observation->lock);
    return output;
}

void observation_add_work(struct observation *observation, int64_t since) {
    struct period *work = &observation->work;

    pthread_mutex_lock(&observation->lock);
    work->start = since > work->end + LONG_REST ? since : MIN(work->start, since);
    work->end = clock_wall();
    pthread_mutex_unlock(&observation->lock);
}

struct period observation_last_work(struct observation *observation) {
    pthread_mutex_lock(&observation->lock);
    struct period work = observation->work;
    pthread_mutex_unlock(&observation->lock);
    return work;
}

void observation_describe(struct observation *observation, struct buffer *out) {
    pthread_mutex_lock(&observation->lock);
    for (size_t i = 0; i < OBSERVER_NOTICES; i++) {
        if (!observation->notices[i])
            continue;
        buffer_format(out, "rddfs: ");
        buffer_append_escaped(out, slice_of(observation->notices[i]));
        buffer_format(out,
                      "%s, so what other programs and C libraries read is not seen, and results "
                      "that use them are good for a second only\n",
                      explanations[i]);
    }
    pthread_mutex_unlock(&observation->lock);
}
