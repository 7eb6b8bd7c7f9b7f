#include "dataset/version.h"

#include "base/clock.h"
#include "dataset/catalog.h"
#include "dataset/driver_session.h"

enum {
    VERSIONS_BEFORE_SWEEPING = 256
};

static struct version *version_new(struct engine *engine, struct target target, bool on_terminal) {
    struct version *version = NEW(struct version);

    version->engine = engine;
    version->target = (struct target){target.kind, string_copy(target.name)};
    version->run = script_run_new(target.name, on_terminal);
    version->started = clock_now();
    version->references = 1;
    return version;
}

struct version *version_new_submitted(struct engine *engine, const char *name) {
    struct version *version = version_new(engine, (struct target){TARGET_SCRIPT, name}, true);

    version->wanted[DEPTH_WHOLE] = 1;
    return version;
}

void version_release(struct version *version) {
    if (!version || --version->references)
        return;

    vector_release(&version->roots.all);
    vector_release(&version->imports.all);
    map_release(&version->pieces, free);
    map_release(&version->csv_heads, free);
    script_run_release(version->run);
    free(version->script_failure);
    free(version->read_failure);
    free((char *)version->target.name);
    free(version);
}

void version_leave(struct version *version) {
    if (!version)
        return;

    struct monitor *monitor = engine_monitor(version->engine);
    monitor_lock(monitor);
    version_release(version);
    monitor_unlock(monitor);
}

enum version_state version_state(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    enum version_state state = version->state;
    monitor_unlock(engine_monitor(version->engine));
    return state;
}

void version_abandon(struct version *version) {
    if (version->state != VERSION_RUNNING)
        return;

    version->state = VERSION_ABANDONED;
    version->runner.interrupted = true;
    if (version->driver)
        process_hang_up(version->driver);
    monitor_wake(engine_monitor(version->engine));
}

void version_abandon_if_unwanted(struct version *version) {
    if (!version->wanted[DEPTH_WHOLE] && (version->outlined || !version->wanted[DEPTH_OUTLINE]))
        version_abandon(version);
}

static void run_script(void *argument) {
    session_run_script(argument);
    version_leave(argument);
}

static void inherit(struct version *version, const struct version *older) {
    version->modified = older->modified;
    version->replaced = older->replaced;
    if (older->stale)
        clock_gettime(CLOCK_REALTIME_COARSE, &version->replaced);

    /* The failure of an old handle is still news when the next version has begun. */
    if (older->read_failure && older->read_failure->error.code == ESTALE) {
        version->read_failure = NEW(struct read_failure);
        *version->read_failure = *older->read_failure;
        version->read_failure->step = NULL;
    }
}

/* Makes it the latest. Under the monitor. */
static struct version *start(struct engine *engine, struct target target, int64_t asked) {
    struct version *version = version_new(engine, target, false);
    struct version *older = map_get(&engine->versions, catalog_key(target));
    struct error error;

    version->asked = asked;
    if (older)
        inherit(version, older);
    version_release(older);
    map_put(&engine->versions, catalog_key(target), version);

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
    bool current =
        watchlist_current(version->run->watch) && watchlist_current(version->run->readings);
    monitor_lock(engine_monitor(version->engine));

    version->stale |= !current;
    return !version->stale;
}

/* Under the monitor. */
static bool await(struct version *version, struct demand demand, struct error *error) {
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

void version_set_importing(struct version *version, struct version *upstream) {
    if (upstream)
        upstream->references++;
    version_release(version->importing);
    version->importing = upstream;
}

/*
 * Fails if `upstream` leads back to the importer. It follows the runs themselves, since the catalog
 * forgets a run whose script has been replaced while others still wait for it. Under the monitor.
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

/* Forgets inputs' datasets and deleted scripts, whenever the catalog has doubled. */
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
        struct digest key = catalog_key(version->target);

        monitor_unlock(engine_monitor(engine));
        bool keep = version->target.kind == TARGET_SCRIPT && target_exists(engine, version->target);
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
 * A run that was asked for no earlier than this is current enough by definition. An earlier one is
 * checked, and checked again if it was still running, since it had not yet said all that it reads.
 */
static struct version *get_current(struct engine *engine, struct target target,
                                   struct demand demand, struct version *importer,
                                   struct error *error) {
    int64_t asked = importer ? importer->asked : clock_now();

    monitor_lock(engine_monitor(engine));
    sweep(engine);
    for (;;) {
        struct version *version = map_get(&engine->versions, catalog_key(target));

        if (!version || !may_serve(version, demand.depth, asked))
            version = start(engine, target, asked);
        version->references++;

        bool fresh = version->asked >= asked;
        bool was_running = !has_reached(version, demand.depth);
        bool good = fresh || (is_current(version) && may_serve(version, demand.depth, asked));

        if (good && ((importer && !begin_import(importer, version, error)) ||
                     !await(version, demand, error))) {
            version_release(version);
            version = NULL;
        } else if (!good || (!fresh && was_running && !is_current(version))) {
            version_release(version);
            continue;
        }
        monitor_unlock(engine_monitor(engine));
        return version;
    }
}

struct version *version_get(struct engine *engine, struct target target, struct demand demand,
                            struct error *error) {
    return get_current(engine, target, demand, NULL, error);
}

struct version *version_get_upstream(struct version *version, struct target target,
                                     enum depth depth, struct error *error) {
    return get_current(version->engine, target, (struct demand){depth, &version->runner, 0},
                       version, error);
}

struct version *version_recall(struct engine *engine, struct target target) {
    monitor_lock(engine_monitor(engine));
    struct version *version = map_get(&engine->versions, catalog_key(target));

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

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* A change that leaves no time of its own, such as a side file's removal, dates from its notice. */
struct timespec version_modified(struct version *version) {
    struct timespec newest = watchlist_newest(version->run->watch);

    monitor_lock(engine_monitor(version->engine));
    if (is_later(newest, version->modified))
        version->modified = newest;
    else if (is_later(version->replaced, version->modified))
        version->modified = version->replaced;
    version->replaced = (struct timespec){0};
    newest = version->modified;
    monitor_unlock(engine_monitor(version->engine));
    return newest;
}

static bool is_mended_by(const struct read_failure *failure, const struct step *step,
                         struct content content) {
    bool same = failure->content.kind == content.kind && failure->content.number == content.number;

    return (!failure->step || failure->step == step) && (same || content.kind == CONTENT_DATA);
}

void version_note_read(struct version *version, const struct step *step, struct content content,
                       const struct error *error) {
    struct engine *engine = version->engine;

    monitor_lock(engine_monitor(engine));
    if (error && error->code == ESTALE) {
        struct version *latest = map_get(&engine->versions, catalog_key(version->target));

        version->stale = true;
        version = latest ? latest : version;
        step = NULL;
    }

    if (error) {
        free(version->read_failure);
        version->read_failure = NEW(struct read_failure);
        *version->read_failure = (struct read_failure){step, content, clock_now(), *error};
    } else if (version->read_failure && is_mended_by(version->read_failure, step, content)) {
        free(version->read_failure);
        version->read_failure = NULL;
    }
    monitor_unlock(engine_monitor(engine));
}
