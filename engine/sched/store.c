#include "sched/store.h"

/* Each holds a descriptor or two. Past this, lineage rebuilds what is not kept. */
enum {
    MOST_SCRATCH_OUTPUTS = 400
};

bool store_init(struct store *store, const struct engine_options *options, struct error *error) {
    *store = (struct store){.keeps_scratch = !options->mountpoint};
    store->cache = cache_new(options->cache_dir, options->cache_memory,
                             store->keeps_scratch ? 0 : options->cache_disk, error);
    if (!store->cache)
        return false;

    store->place =
        digest_join_text(map_key_text(options->source), options->ctl ? options->ctl : "");
    vector_each (path, &options->py_files)
        store->place = digest_join_text(store->place, *path);
    pthread_mutex_init(&store->lock, NULL);
    return true;
}

static void release_output(void *blob) {
    blob_release(blob);
}

void store_release(struct store *store) {
    map_release(&store->scratch, release_output);
    pthread_mutex_destroy(&store->lock);
    cache_free(store->cache);
}

static bool outcomes_are_latest(struct store *store, struct slice shuffles) {
    struct buffer note = {0};
    bool latest = true;

    for (struct wire in = wire_over(shuffles); latest && wire_has_more(&in); note.size = 0) {
        struct digest key = wire_digest(&in);
        struct digest outcome = wire_digest(&in);

        latest = !cache_get_note(store->cache, key, false, &note) ||
                 slice_equal(buffer_slice(&note), (struct slice){(char *)&outcome, sizeof outcome});
    }
    buffer_release(&note);
    return latest;
}

void store_note_outcome(struct store *store, struct digest key, struct digest outcome) {
    cache_put_note(store->cache, key, (struct slice){(char *)&outcome, sizeof outcome}, false);
}

bool store_admit(struct store *store, const struct blob *blob, struct scope *scope) {
    struct label label;

    if (!label_read(blob, &label) || !outcomes_are_latest(store, label.shuffles))
        return false;
    if (!label.watch.size)
        return true;
    if (!digest_equal(label.place, store->place))
        return false;
    if (!scope->on_terminal)
        return watchlist_merge(scope->watch, label.watch, true);

    struct watchlist *now = watchlist_new();
    bool holds = watchlist_merge(now, label.watch, true);
    watchlist_free(now);
    return holds;
}

struct blob *store_get(struct store *store, struct digest key, enum storage_level level,
                       struct scope *scope, uint64_t job) {
    pthread_mutex_lock(&store->lock);
    struct blob *blob = map_get(&store->scratch, key);
    if (blob)
        blob_retain(blob);
    pthread_mutex_unlock(&store->lock);

    if (!blob)
        blob = cache_get(store->cache, key, store->keeps_scratch ? STORAGE_MEMORY : level, job);
    if (blob && store_admit(store, blob, scope))
        return blob;
    blob_release(blob);
    return NULL;
}

void store_put(struct store *store, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job) {
    if (!store->keeps_scratch || !(level & STORAGE_DISK) || !blob->regions[BLOB_DISK].size) {
        cache_put(store->cache, key, blob, store->keeps_scratch ? STORAGE_MEMORY : level, job);
        return;
    }

    pthread_mutex_lock(&store->lock);
    blob_release(map_remove(&store->scratch, key));
    if (store->scratch.count < MOST_SCRATCH_OUTPUTS)
        map_put(&store->scratch, key, blob_retain(blob));
    pthread_mutex_unlock(&store->lock);
}
