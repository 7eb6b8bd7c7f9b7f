#include "sched/result_cache.h"

#include "sched/untracked.h"
#include "source/watch/mapped_writes.h"

/* Each holds a descriptor or two. Past this, lineage rebuilds what is not kept. */
enum {
    MOST_SCRATCH_OUTPUTS = 400
};

bool result_cache_init(struct result_cache *results, const struct engine_options *options,
                       struct error *error) {
    *results = (struct result_cache){.keeps_scratch = !options->ctl};
    results->cache = cache_new(options->cache_dir, options->cache_memory,
                               results->keeps_scratch ? 0 : options->cache_disk, error);
    if (!results->cache)
        return false;

    results->place =
        digest_join_text(map_key_text(options->source), options->ctl ? options->ctl : "");
    vector_each (path, &options->py_files)
        results->place = digest_join_text(results->place, *path);
    if (options->ctl)
        mapped_writes_enable();
    pthread_mutex_init(&results->lock, NULL);
    return true;
}

static void release_output(void *blob) {
    blob_release(blob);
}

void result_cache_release(struct result_cache *results) {
    map_release(&results->scratch, release_output);
    pthread_mutex_destroy(&results->lock);
    cache_free(results->cache);
}

static bool outcomes_are_latest(struct result_cache *results, struct slice shuffles) {
    struct buffer note = {0};
    bool latest = true;

    for (struct wire in = wire_over(shuffles); latest && wire_has_more(&in); note.size = 0) {
        struct digest key = wire_digest(&in);
        struct digest outcome = wire_digest(&in);

        latest = !cache_get_note(results->cache, key, false, &note) ||
                 slice_equal(buffer_slice(&note), (struct slice){(char *)&outcome, sizeof outcome});
    }
    buffer_release(&note);
    return latest;
}

void result_cache_put_outcome(struct result_cache *results, struct digest key,
                              struct digest outcome) {
    cache_put_note(results->cache, key, (struct slice){(char *)&outcome, sizeof outcome}, false);
}

/* A submitted program may change its side files between two jobs, so each of them looks again. */
static bool admit_summary(struct result_cache *results, struct digest name,
                          struct evaluation *evaluation, uint64_t job) {
    struct summary *known = evaluation_summary(evaluation, name);
    if (known && (!evaluation->on_terminal || (job && known->job == job)))
        return true;

    struct blob *blob = known ? blob_retain(known->blob)
                              : cache_get(results->cache, name, STORAGE_MEMORY_AND_DISK, job);
    bool holds = blob && result_cache_admit(results, blob, evaluation, job);
    if (holds) {
        evaluation_add_summary(evaluation, name, blob);
        evaluation_summary(evaluation, name)->job = job;
    }
    blob_release(blob);
    return holds;
}

bool result_cache_share_summaries(struct slice summaries, struct evaluation *from,
                                  struct evaluation *to) {
    for (struct wire in = wire_over(summaries); wire_has_more(&in);) {
        struct digest name = wire_digest(&in);
        struct output_meta meta;

        if (evaluation_summary(to, name))
            continue;

        struct blob *blob = evaluation_summary(from, name)->blob;
        output_meta_read(blob, &meta);
        if (!watchlist_join(to->watch, meta.watch))
            return false;
        evaluation_add_summary(to, name, blob);
    }
    return true;
}

bool result_cache_admit(struct result_cache *results, const struct blob *blob,
                        struct evaluation *evaluation, uint64_t job) {
    struct output_meta meta;

    if (blob->discarded || !output_meta_read(blob, &meta) ||
        !outcomes_are_latest(results, meta.shuffles))
        return false;
    for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);)
        if (!admit_summary(results, wire_digest(&in), evaluation, job))
            return false;
    if (!meta.watch.size)
        return true;
    if (!digest_equal(meta.place, results->place) || !untracked_allows(evaluation, meta.watch))
        return false;
    if (!evaluation->on_terminal) {
        bool agrees = watchlist_merge(evaluation->watch, meta.watch, true);

        if (agrees)
            evaluation_add_readings(evaluation, meta.watch);
        return agrees;
    }

    struct watchlist *now = watchlist_new();
    bool holds = watchlist_merge(now, meta.watch, true);
    watchlist_free(now);
    return holds;
}

struct blob *result_cache_get(struct result_cache *results, struct digest key,
                              enum storage_level level, struct evaluation *evaluation,
                              uint64_t job) {
    pthread_mutex_lock(&results->lock);
    struct blob *blob = map_get(&results->scratch, key);
    if (blob)
        blob_retain(blob);
    pthread_mutex_unlock(&results->lock);

    if (!blob)
        blob = cache_get(results->cache, key, results->keeps_scratch ? STORAGE_MEMORY : level, job);

    /* An entry that is missing may have been dropped. One that is there may be a newer run's. */
    struct blob *own = blob ? observation_recall(evaluation->observation, key) : NULL;
    if (own) {
        blob_release(blob);
        blob = own;
    }
    if (blob && result_cache_admit(results, blob, evaluation, job)) {
        untracked_keep(evaluation, key, blob);
        return blob;
    }
    blob_release(blob);
    return NULL;
}

struct blob *result_cache_borrow(struct result_cache *results, struct digest key,
                                 enum storage_level level, struct evaluation *evaluation) {
    struct blob *blob = cache_borrow(results->cache, key);

    if (!blob)
        return result_cache_get(results, key, level & STORAGE_DISK, evaluation, 0);
    if (result_cache_admit(results, blob, evaluation, 0))
        return blob;
    blob_release(blob);
    return NULL;
}

void result_cache_put(struct result_cache *results, struct digest key, struct blob *blob,
                      enum storage_level level, uint64_t job) {
    if (!results->keeps_scratch || !(level & STORAGE_DISK) || !blob->regions[BLOB_DISK].size) {
        cache_put(results->cache, key, blob, results->keeps_scratch ? STORAGE_MEMORY : level, job);
        return;
    }

    pthread_mutex_lock(&results->lock);
    blob_release(map_remove(&results->scratch, key));
    if (results->scratch.count < MOST_SCRATCH_OUTPUTS)
        map_put(&results->scratch, key, blob_retain(blob));
    pthread_mutex_unlock(&results->lock);
}
