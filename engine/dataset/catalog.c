#include "dataset/catalog.h"

#include "base/clock.h"
#include "dataset/eviction.h"
#include "dataset/part_pass.h"
#include "dataset/target.h"
#include "sched/untracked.h"
#include "source/input_states.h"

enum {
    VERSIONS_BEFORE_SWEEPING = 256,
    RECENT_ARGUMENT_OPENS = 64
};

static void run_script(void *argument) {
    struct version *version = argument;

    version->engine->run_script(version);
    version_record_end(version);
    eviction_leave(version);
}

/* Makes it the latest. Under the monitor. */
static struct version *start(struct engine *engine, struct target target,
                             struct streaming *followed, int64_t asked, struct version *importer) {
    struct version *version = version_new(engine, target, false);
    struct error error;

    version->asked = asked;
    version->followed = streaming_retain(followed);
    version->nesting = (importer ? importer->nesting : 0) + target_has_arguments(target);
    if (importer)
        input_states_inherit(version->inputs, importer->inputs);
    version_replace(version, map_get(&engine->versions, version_key(target, followed)));

    if (monitor_start_thread(engine_monitor(engine), run_script, version, &error)) {
        version->references++;
    } else {
        version->state = VERSION_FAILED;
        version->script_failure = NEW(struct error);
        *version->script_failure = error;
    }
    return version;
}

static bool has_reached(const struct version *version, enum depth depth) {
    return version->state != VERSION_RUNNING || (depth == DEPTH_OUTLINE && version->outlined);
}

/* A script that failed is tried again by whoever wants its result, and explains itself to others.
 */
static bool may_serve(const struct version *version, enum depth depth, int64_t asked) {
    if (version->stale && version->asked < asked)
        return false;
    if (version->state == VERSION_RUNNING || version->state == VERSION_COMPLETE)
        return true;
    return depth == DEPTH_OUTLINE && (version->outlined || version->state == VERSION_FAILED);
}

/* Called, and returns, under the monitor. The caller holds the version. */
static bool is_current(struct version *version) {
    monitor_unlock(engine_monitor(version->engine));
    bool current = watchlist_current(version->evaluation->watch) &&
                   watchlist_current(version->evaluation->readings) &&
                   !untracked_has_expired(version->evaluation);
    monitor_lock(engine_monitor(version->engine));

    version->stale |= !current || (version->expires && clock_wall() > version->expires);
    return !version->stale;
}

bool catalog_is_current(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    bool current = !version->stale && is_current(version);
    monitor_unlock(engine_monitor(version->engine));
    return current;
}

/* Under the monitor. */
static bool await(struct version *version, struct version_demand demand, struct error *error) {
    struct monitor *monitor = engine_monitor(version->engine);

    version->wanted[demand.depth]++;
    demand.waiter->deadline = demand.patience ? version->started + demand.patience : 0;
    while (!has_reached(version, demand.depth) && monitor_wait(monitor, demand.waiter, error))
        continue;
    demand.waiter->deadline = 0;

    bool served = has_reached(version, demand.depth) || error->code == ETIMEDOUT;
    if (monitor->stopping)
        served = monitor_wait(monitor, demand.waiter, error);
    version->wanted[demand.depth]--;
    version_abandon_if_unwanted(version);
    return served;
}

/*
 * Fails if `upstream` leads back to the importer. It follows the evaluations themselves, since the
 * catalog forgets an evaluation whose script has been replaced while others still wait for it.
 * Under the monitor.
 */
static bool begin_import(struct version *importer, struct version *upstream, struct error *error) {
    error_format(error, EIO, "datasets form a cycle through sc.rdd(): %s", importer->target.name);
    for (const struct version *next = upstream; next;
         next = next->state == VERSION_RUNNING ? next->importing : NULL) {
        error_append(error, " -> %s", next->target.name);
        if (!strcmp(next->target.name, importer->target.name))
            return false;
    }
    version_set_importing(importer, upstream);
    return true;
}

/* Whenever the catalog has doubled, forgets inputs' datasets, deleted scripts and old arguments. */
static void sweep(struct engine *engine) {
    VECTOR(struct version *) idle = {0};
    size_t position = 0;

    if (engine->versions.count < 2 * engine->versions_after_sweep + VERSIONS_BEFORE_SWEEPING)
        return;
    engine->versions_after_sweep = engine->versions.count;
    for (struct version *version; (version = map_next(&engine->versions, &position));)
        if (version->references++ == 1)
            vector_push(&idle, version);
        else
            version->references--;

    vector_each (each, &idle) {
        struct version *version = *each;
        struct digest key = version_key(version->target, version->followed);
        bool is_old = target_has_arguments(version->target) &&
                      engine->argument_opens - version->opened > RECENT_ARGUMENT_OPENS;

        monitor_unlock(engine_monitor(engine));
        bool keep = !is_old && !version->followed && version->target.kind == TARGET_SCRIPT &&
                    target_is_defined(engine, version->target);
        monitor_lock(engine_monitor(engine));

        if (!keep && version->references == 2 && map_get(&engine->versions, key) == version) {
            map_remove(&engine->versions, key);
            version->references--;
        }
        version_release(version);
    }
    engine->versions_after_sweep = engine->versions.count;
    vector_release(&idle);
}

/*
 * An evaluation that was asked for no earlier than this is current enough by definition. An earlier
 * one is checked, and checked again if it was still running, since it had not yet said all that it
 * reads.
 */
static struct version *get_current(struct engine *engine, struct target target,
                                   struct version_demand demand, struct version *importer,
                                   struct error *error) {
    int64_t asked = importer ? importer->asked : clock_now();

    monitor_lock(engine_monitor(engine));
    sweep(engine);
    for (;;) {
        struct version *version = map_get(&engine->versions, version_key(target, demand.followed));

        if (!version || demand.anew || !may_serve(version, demand.depth, asked))
            version = start(engine, target, demand.followed, asked, importer);
        version->references++;
        version->opened = engine->argument_opens += target_has_arguments(target);

        bool continues = part_pass_continue(version, demand.pass);
        bool fresh = continues || version->asked >= asked;
        bool was_running = !has_reached(version, demand.depth);
        bool good = fresh || (is_current(version) && may_serve(version, demand.depth, asked));

        if (good && ((importer && !begin_import(importer, version, error)) ||
                     !await(version, demand, error))) {
            version_release(version);
            version = NULL;
        } else if (!good || (!fresh && was_running && !is_current(version))) {
            version_release(version);
            continue;
        } else if (!continues) {
            part_pass_begin(version, demand.pass);
        }
        monitor_unlock(engine_monitor(engine));
        return version;
    }
}

struct version *catalog_get(struct engine *engine, struct target target,
                            struct version_demand demand, struct error *error) {
    return get_current(engine, target, demand, NULL, error);
}

struct version *catalog_get_upstream(struct version *version, struct target target,
                                     enum depth depth, bool anew, struct error *error) {
    return get_current(version->engine, target,
                       (struct version_demand){depth, .waiter = &version->runner,
                                               .followed = version->followed, .anew = anew},
                       version, error);
}

struct version *catalog_recall(struct engine *engine, struct target target) {
    monitor_lock(engine_monitor(engine));
    struct version *version = map_get(&engine->versions, target_key(target));

    if (version) {
        version->references++;
        if (version->stale || !is_current(version)) {
            version_release(version);
            version = NULL;
        }
    }
    monitor_unlock(engine_monitor(engine));
    return version;
}
