#include "dataset/eviction.h"

#include <malloc.h>

#include "dataset/target.h"

enum {
    LARGE_VERSION = 256 << 10,
    CACHE_SHARE = 2, /* of the memory tier */
    LEAST_BUDGET = 8 << 20,
    MOST_DERIVED_STEPS = 4096 /* each N of take/N adds two, for as long as the version lasts */
};

/* A blank version takes its place, which keeps its time, its failure and its steps' names. */
static void evict(struct version *version) {
    struct engine *engine = version->engine;
    struct version *blank = version_new(engine, version->target, false);

    blank->followed = streaming_retain(version->followed);
    blank->state = VERSION_ABANDONED;
    version_replace(blank, version);
}

static bool is_idle(const struct version *version) {
    return version->references == 1;
}

/* Gives the size of what stays, in which an evaluation that several build on counts once. */
static uint64_t trim(struct engine *engine, bool *evicted) {
    uint64_t budget = MAX(engine->options->cache_memory / CACHE_SHARE, LEAST_BUDGET), kept = 0;
    struct map counted = {0};

    for (struct list *member = engine->large_versions.next; member != &engine->large_versions;) {
        struct version *version = CONTAINER_OF(member, struct version, by_use);
        uint64_t size = evaluation_size(version->evaluation, &counted);
        bool fits = !kept || kept + size <= budget || size < LARGE_VERSION;

        member = member->next;
        if (is_idle(version) &&
            (!fits || version->evaluation->derived_count > MOST_DERIVED_STEPS)) {
            evict(version);
            *evicted = true;
        } else {
            evaluation_mark(version->evaluation, &counted);
            kept += size;
        }
    }
    map_release(&counted, NULL);
    return kept;
}

static void record_use(struct version *version, bool leaves) {
    struct engine *engine = version->engine;
    bool is_large = evaluation_size(version->evaluation, &(struct map){0}) >= LARGE_VERSION;
    bool evicted = false;

    monitor_lock(engine_monitor(engine));
    if (is_large &&
        map_get(&engine->versions, version_key(version->target, version->followed)) == version) {
        list_remove(&version->by_use);
        list_prepend(&engine->large_versions, &version->by_use);
    }
    if (leaves)
        version_release(version);

    uint64_t before = engine->versions_size;
    if (is_large || list_is_empty(&engine->large_versions))
        engine->versions_size = trim(engine, &evicted);
    uint64_t size = engine->versions_size;
    monitor_unlock(engine_monitor(engine));

    if (size != before)
        cache_reserve(engine->scheduler.results.cache,
                      MIN(size, engine->options->cache_memory / CACHE_SHARE));
    if (evicted)
        malloc_trim(0);
}

void eviction_report_growth(struct version *version) {
    record_use(version, false);
}

void eviction_leave(struct version *version) {
    if (version)
        record_use(version, true);
}
