#include "dataset/opened_files.h"

#include "dataset/layout.h"
#include "dataset/target.h"
#include "graph/partition_key.h"
#include "source/listing/path.h"

/* The entry tells which files were read even if those have changed since. */
static void add_cached_readings(const struct resolved_target *resolved, struct watchlist *read) {
    struct cache *cache = resolved->version->engine->scheduler.results.cache;
    struct layout layout;
    struct blob entry = {0};
    struct output_meta meta;
    struct error ignored;

    if (!resolved->step ||
        !layout_init(&layout, resolved, (struct content){.kind = CONTENT_DATA},
                     (struct header_search){0}, &ignored) ||
        !layout.count)
        return;

    struct digest key =
        key_content(layout_part(&layout, 0, 0), &(struct key_effort){cache, 0, NULL});
    if (digest_known(key) && cache_peek(cache, key, &entry.meta) && output_meta_read(&entry, &meta))
        watchlist_apply(read, meta.watch);
    buffer_release(&entry.meta);
}

void opened_files_list(const struct resolved_target *resolved, struct paths *files) {
    struct engine *engine = resolved->version->engine;
    struct watchlist *cached = watchlist_new();
    struct paths read = {0};

    add_cached_readings(resolved, cached);
    watchlist_list_contents(cached, &read);
    watchlist_list_contents(resolved->version->evaluation->readings, &read);
    watchlist_free(cached);

    vector_each (path, &read.all) {
        const char *within = path_shorten(*path, engine->options->source);
        bool is_in_ctl = path_shorten(*path, engine->options->ctl) != *path;

        if (within != *path && !is_in_ctl && !strstr(*path, "/../") &&
            target_is_defined(engine, (struct target){TARGET_INPUT, within}))
            vector_push(&files->all, string_copy(within));
        free(*path);
    }
    vector_release(&read.all);
}
