#include "dataset/upstream.h"

#include "dataset/catalog.h"
#include "dataset/target.h"

/* Where only an outline is wanted, ours ends at the first action of the script upstream. */
static bool stops_with(struct version *version, struct version *upstream) {
    struct monitor *monitor = engine_monitor(version->engine);

    monitor_lock(monitor);
    bool stops = !version->wanted[DEPTH_WHOLE];
    if (stops && !version->outlined) {
        vector_each (root, &upstream->roots.all)
            vector_push(&version->roots.all, *root);
        version->outlined = true;
    }
    version_abandon_if_unwanted(version);
    monitor_unlock(monitor);
    return stops;
}

/* From here on we depend on all that it does, whether or not it has succeeded. */
static bool depend_on(struct version *version, struct version *upstream, struct error *error) {
    struct buffer watch = {0};

    script_run_add_upstream(version->run, upstream->run);
    watchlist_encode(upstream->run->watch, &watch);
    bool agrees = watchlist_merge(version->run->watch, buffer_slice(&watch), false);

    watch.size = 0;
    watchlist_encode(upstream->run->readings, &watch);
    script_run_note_readings(version->run, buffer_slice(&watch));
    buffer_release(&watch);

    monitor_lock(engine_monitor(version->engine));
    version->stale |= !agrees || upstream->stale;
    enum version_state state = upstream->state;
    if (state == VERSION_COMPLETE)
        version_add_rejects(version, &upstream->rejects);
    monitor_unlock(engine_monitor(version->engine));

    if (state == VERSION_FAILED)
        return error_set(error, upstream->script_failure->code, "%s\nin the dataset %s",
                         upstream->script_failure->message, upstream->target.name);
    return true;
}

static struct step *import(struct version *version, struct target target, struct error *error) {
    monitor_lock(engine_monitor(version->engine));
    enum depth depth = version->wanted[DEPTH_WHOLE] ? DEPTH_WHOLE : DEPTH_OUTLINE;
    monitor_unlock(engine_monitor(version->engine));

    for (;; depth = DEPTH_WHOLE) {
        struct version *upstream = catalog_get_upstream(version, target, depth, error);
        if (!upstream)
            return NULL;

        bool complete = version_state(upstream) == VERSION_COMPLETE;
        bool sound = depend_on(version, upstream, error);
        if (sound && !complete && stops_with(version, upstream))
            sound = error_set(error, EINTR, "interrupted");

        struct step *result = complete ? upstream->result : NULL;
        version_leave(upstream);
        if (result || !sound)
            return result;
    }
}

static bool check_import(struct version *version, struct target target, struct error *error) {
    if (version->run->on_terminal)
        return error_set(error, EIO,
                         "sc.rdd() needs a mount: it reads the dataset of a script in ctl/");
    if (target_is_defined(version->engine, target))
        return true;

    char *path = target_path(version->engine, target);
    if (engine_name_defines(target.name))
        watchlist_add_content(version->run->watch, path);
    free(path);
    return error_set(
        error, EIO,
        "there is no dataset named %s: sc.rdd(NAME) needs ctl/NAME.py, and sc.textFile "
        "reads an input",
        target.name);
}

bool upstream_import(struct request *request, struct error *error) {
    struct version *version = request->session->version;
    struct monitor *monitor = engine_monitor(version->engine);
    struct target target = {TARGET_SCRIPT, wire_text(&request->in)};

    bool possible = check_import(version, target, error);
    struct step *step = possible ? import(version, target, error) : NULL;

    monitor_lock(monitor);
    version_set_importing(version, NULL);
    if (step)
        vector_push(&version->imports.all, step);
    monitor_unlock(monitor);
    free((char *)target.name);

    if (step) {
        wire_put_number(&request->reply, request->session->steps.all.count);
        wire_put_number(&request->reply, step->partitions);
        vector_push(&request->session->steps.all, step);
    }
    return step;
}
