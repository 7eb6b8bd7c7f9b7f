#include "sched/result_cache.h"

/* Each holds a descriptor or two. Past this, lineage rebuilds what is not kept. */
enum {
    MOST_SCRATCH_OUTPUTS = 400
};

bool shelf_init(struct shelf *shelf, const struct engine_options *options, struct error *error) {
    *shelf = (struct shelf){.keeps_scratch = !options->mountpoint};
    shelf->cache = cache_new(options->cache_dir, options->cache_memory,
                             shelf->keeps_scratch ? 0 : options->cache_disk, error);
    if (!shelf->cache)
        return false;

    shelf->place =
        digest_join_text(map_key_text(options->source), options->ctl ? options->ctl : "");
    vector_each (path, &options->py_files)
        shelf->place = digest_join_text(shelf->place, *path);
    pthread_mutex_init(&shelf->lock, NULL);
    return true;
}

static void release_output(void *blob) {
    blob_release(blob);
}

void shelf_release(struct shelf *shelf) {
    map_release(&shelf->scratch, release_output);
    pthread_mutex_destroy(&shelf->lock);
    cache_free(shelf->cache);
}

static bool outcomes_are_latest(struct shelf *shelf, struct slice shuffles) {
    struct buffer note = {0};
    bool latest = true;

    for (struct wire in = wire_over(shuffles); latest && wire_has_more(&in); note.size = 0) {
        struct digest key = wire_digest(&in);
        struct digest outcome = wire_digest(&in);

        latest = !cache_get_note(shelf->cache, key, false, &note) ||
                 slice_equal(buffer_slice(&note), (struct slice){(char *)&outcome, sizeof outcome});
    }
    buffer_release(&note);
    return latest;
}

void shelf_note_outcome(struct shelf *shelf, struct digest key, struct digest outcome) {
    cache_put_note(shelf->cache, key, (struct slice){(char *)&outcome, sizeof outcome}, false);
}

bool shelf_admit(struct shelf *shelf, const struct blob *blob, struct scope *scope) {
    struct label label;

    if (!label_read(blob, &label) || !outcomes_are_latest(shelf, label.shuffles))
        return false;
    if (!label.watch.size)
        return true;
    if (!digest_equal(label.place, shelf->place))
        return false;
    if (!scope->on_terminal) {
        bool agrees = watchlist_merge(scope->watch, label.watch, true);

        if (agrees)
            scope_note_readings(scope, label.watch);
        return agrees;
    }

    struct watchlist *now = watchlist_new();
    bool holds = watchlist_merge(now, label.watch, true);
    watchlist_free(now);
    return holds;
}

struct blob *shelf_get(struct shelf *shelf, struct digest key, enum storage_level level,
                       struct scope *scope, uint64_t job) {
    pthread_mutex_lock(&shelf->lock);
    struct blob *blob = map_get(&shelf->scratch, key);
    if (blob)
        blob_retain(blob);
    pthread_mutex_unlock(&shelf->lock);

    if (!blob)
        blob = cache_get(shelf->cache, key, shelf->keeps_scratch ? STORAGE_MEMORY : level, job);
    if (blob && shelf_admit(shelf, blob, scope))
        return blob;
    blob_release(blob);
    return NULL;
}

void shelf_put(struct shelf *shelf, struct digest key, struct blob *blob, enum storage_level level,
               uint64_t job) {
    if (!shelf->keeps_scratch || !(level & STORAGE_DISK) || !blob->regions[BLOB_DISK].size) {
        cache_put(shelf->cache, key, blob, shelf->keeps_scratch ? STORAGE_MEMORY : level, job);
        return;
    }

    pthread_mutex_lock(&shelf->lock);
    blob_release(map_remove(&shelf->scratch, key));
    if (shelf->scratch.count < MOST_SCRATCH_OUTPUTS)
        map_put(&shelf->scratch, key, blob_retain(blob));
    pthread_mutex_unlock(&shelf->lock);
}
