#include "dataset/upstream.h"

#include "dataset/layout.h"
#include "dataset/target.h"
#include "sched/planner.h"
#include "sched/runner.h"
#include "source/input_states.h"

enum {
    MOST_NESTING = 32 /* each level holds a process, and a script may call itself */
};

/* Where only an outline is wanted, ours ends at the first action of the script upstream. */
static bool stops_with(struct version *version, struct version *upstream) {
    struct monitor *monitor = engine_monitor(version->engine);

    monitor_lock(monitor);
    bool stops = !version->wanted[DEPTH_WHOLE];
    if (stops && !version->outlined) {
        vector_each (root, &upstream->roots.all)
            vector_push(&version->roots.all, *root);
        version->outlined = true;
        version->outlined_by = version_script_name(upstream);
    }
    version_abandon_if_unwanted(version);
    monitor_unlock(monitor);
    return stops;
}

/* From here on we depend on all that it does, whether or not it has succeeded. */
static bool depend_on(struct version *version, struct version *upstream, struct error *error) {
    struct buffer watch = {0};

    evaluation_add_upstream(version->evaluation, upstream->evaluation);
    watchlist_encode(upstream->evaluation->watch, &watch);
    bool agrees = watchlist_merge(version->evaluation->watch, buffer_slice(&watch), false);

    watch.size = 0;
    watchlist_encode(upstream->evaluation->readings, &watch);
    evaluation_add_readings(version->evaluation, buffer_slice(&watch));
    buffer_release(&watch);

    monitor_lock(engine_monitor(version->engine));
    version->stale |= !agrees || upstream->stale;
    version->lacks_input |= upstream->lacks_input;
    version_expire_by(version, upstream->expires);
    enum version_state state = upstream->state;
    if (state == VERSION_COMPLETE)
        version_add_rejects(version, &upstream->rejects);
    monitor_unlock(engine_monitor(version->engine));

    if (state == VERSION_FAILED)
        return error_set(error, upstream->script_failure->code, "%s\nin the dataset %s",
                         upstream->script_failure->message, upstream->target.name);
    return true;
}

/* One that has met some input in another state than we have is run again, with our states. */
static struct version *get_agreeing(struct version *version, struct target target, enum depth depth,
                                    struct error *error) {
    for (bool anew = false;; anew = true) {
        struct version *upstream = catalog_get_upstream(version, target, depth, anew, error);

        if (!upstream || input_states_merge(version->inputs, upstream->inputs) || anew)
            return upstream;
        version_leave(upstream);
    }
}

static bool is_wanted_whole(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    bool wanted = version->wanted[DEPTH_WHOLE];
    monitor_unlock(engine_monitor(version->engine));
    return wanted;
}

/* Gives it complete, for the caller to leave. */
static struct version *import(struct version *version, struct target target, struct error *error) {
    for (enum depth depth = is_wanted_whole(version) ? DEPTH_WHOLE : DEPTH_OUTLINE;;
         depth = DEPTH_WHOLE) {
        struct version *upstream = get_agreeing(version, target, depth, error);
        if (!upstream)
            return NULL;

        bool complete = version_state(upstream) == VERSION_COMPLETE;
        bool sound = depend_on(version, upstream, error);
        if (sound && !complete && stops_with(version, upstream))
            sound = error_set(error, EINTR, "interrupted");
        if (sound && complete)
            return upstream;

        version_leave(upstream);
        if (!sound)
            return NULL;
    }
}

static bool check_script(struct version *version, const char *name, struct error *error) {
    struct target script = {TARGET_SCRIPT, name};

    if (version->evaluation->on_terminal)
        return error_set(error, EIO,
                         "sc.rdd() needs a mount: it reads the dataset of a script in ctl/");
    if (engine_name_defines(name) && target_is_defined(version->engine, script))
        return true;

    for (enum language language = 0; engine_name_defines(name) && language < LANGUAGES;
         language++) {
        char *path = target_script_path(version->engine, script, language);

        watchlist_add_content(version->evaluation->watch, path);
        free(path);
    }

    char *namesake = target_find_namesake(version->engine, name);
    error_format(error, EIO, "there is no dataset named %s", name);
    if (namesake)
        error_append(error, ", but there is one named %s: an ending is part of the name", namesake);
    else
        error_append(
            error, ": that needs ctl/%s.py, .rdd.sh or .rdd.sql. sc.textFile reads an input", name);
    free(namesake);
    return false;
}

/* Reads the arguments. For free(). */
static char *take_target_name(struct wire *in, const char *script) {
    char *name = string_copy(script);

    while (wire_has_more(in)) {
        char *argument = wire_text(in), *longer = target_name_with(name, argument);

        free(argument);
        free(name);
        name = longer;
    }
    return name;
}

static bool check_nesting(const struct version *version, struct target target,
                          struct error *error) {
    return !target_has_arguments(target) || version->nesting < MOST_NESTING ||
           error_set(error, EIO, "datasets with arguments build on each other more than %d deep",
                     MOST_NESTING);
}

static void put_step(struct request *request, struct step *step) {
    wire_put_number(&request->reply, request->session->steps.all.count);
    wire_put_number(&request->reply, step->partitions);
    vector_push(&request->session->steps.all, step);
}

/* Finding a CSV file's header is work, so for an outline the file passes for an empty one. */
static bool lay_out(struct layout *layout, struct session *session, struct version *upstream,
                    struct error *error) {
    struct version *version = session->version;
    struct resolved_target resolved = {upstream, upstream->result, true};
    struct content data = {.kind = CONTENT_DATA};

    if (layout_init_by_partitions(layout, &resolved, data, (struct header_search){0}, error))
        return true;
    if (!is_wanted_whole(version)) {
        session->is_only_outline = true;
        layout->count = 0;
        return true;
    }

    struct job *job = job_new(&version->engine->scheduler, version->evaluation);
    bool laid_out = layout_init_by_partitions(
        layout, &resolved, data, (struct header_search){true, job, &version->runner}, error);
    planner_close_job(job);
    return laid_out;
}

static bool put_renders(struct request *request, struct version *upstream, struct error *error) {
    struct layout layout;

    if (!lay_out(&layout, request->session, upstream, error))
        return false;
    if (layout.columns)
        return error_set(error, EIO,
                         "%s is a table, which cannot be read from a pipe; give its records "
                         "another form with a script such as sc.rdd(\"%s\") in NAME.jsonl.py",
                         upstream->target.name, upstream->target.name);
    if (layout.count)
        put_step(request, layout.render);
    if (layout.count && layout.first_render != layout.render) {
        put_step(request, layout.first_render);
        wire_put_number(&request->reply, layout.first);
    }
    return true;
}

bool upstream_import(struct request *request, struct error *error) {
    struct version *version = request->session->version, *upstream = NULL;
    struct monitor *monitor = engine_monitor(version->engine);
    char *script = wire_text(&request->in);
    bool as_bytes = wire_number(&request->in);
    struct target target = {TARGET_SCRIPT, take_target_name(&request->in, script)};

    if (check_script(version, script, error) && check_nesting(version, target, error))
        upstream = import(version, target, error);
    free((char *)target.name);
    free(script);

    monitor_lock(monitor);
    version_set_importing(version, NULL);
    if (upstream)
        vector_push(&version->imports.all, upstream->result);

    /* Workers get ready while the script's functions are lowered. */
    if (upstream && version->imports.all.count == 1 && version->wanted[DEPTH_WHOLE])
        runners_expect(&version->engine->scheduler, version->evaluation,
                       upstream->result->partitions);
    monitor_unlock(monitor);

    if (upstream)
        put_step(request, upstream->result);
    bool imported = upstream && (!as_bytes || put_renders(request, upstream, error));
    version_leave(upstream);
    return imported;
}
