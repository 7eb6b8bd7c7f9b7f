#include "dataset/version.h"

#include "base/clock.h"
#include "dataset/target.h"

struct version *version_new(struct engine *engine, struct target target, bool on_terminal) {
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

const char *version_script_name(const struct version *version) {
    return version->target.kind == TARGET_SCRIPT ? version->run->name : NULL;
}

void version_release(struct version *version) {
    if (!version || --version->references)
        return;

    vector_release(&version->roots.all);
    vector_release(&version->imports.all);
    map_release(&version->pieces, free);
    map_release(&version->csv_headers, free);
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

void version_set_importing(struct version *version, struct version *upstream) {
    if (upstream)
        upstream->references++;
    version_release(version->importing);
    version->importing = upstream;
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

static bool is_cleared_by(const struct read_failure *failure, const struct step *step,
                          struct content content) {
    bool same = failure->content.kind == content.kind && failure->content.number == content.number;

    return (!failure->step || failure->step == step) && (same || content.kind == CONTENT_DATA);
}

void version_note_read(struct version *version, const struct step *step, struct content content,
                       const struct error *error) {
    struct engine *engine = version->engine;

    monitor_lock(engine_monitor(engine));
    if (error && error->code == ESTALE) {
        struct version *latest = map_get(&engine->versions, target_key(version->target));

        version->stale = true;
        version = latest ? latest : version;
        step = NULL;
    }

    if (error) {
        free(version->read_failure);
        version->read_failure = NEW(struct read_failure);
        *version->read_failure = (struct read_failure){step, content, clock_now(), *error};
    } else if (version->read_failure && is_cleared_by(version->read_failure, step, content)) {
        free(version->read_failure);
        version->read_failure = NULL;
    }
    monitor_unlock(engine_monitor(engine));
}
