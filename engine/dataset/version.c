#include "dataset/version.h"

#include "base/clock.h"
#include "dataset/target.h"
#include "sched/untracked.h"
#include "source/input_states.h"

struct version *version_new(struct engine *engine, struct target target, bool on_terminal) {
    struct version *version = NEW(struct version);

    version->engine = engine;
    version->target = (struct target){target.kind, string_copy(target.name)};
    version->evaluation = evaluation_new(target.name, on_terminal);
    version->started = clock_now();
    version->inputs = input_states_new();
    version->references = 1;
    list_init(&version->by_use);
    return version;
}

struct version *version_new_submitted(struct engine *engine, const char *name) {
    struct version *version = version_new(engine, (struct target){TARGET_SCRIPT, name}, true);

    version->wanted[DEPTH_WHOLE] = 1;
    return version;
}

struct digest version_key(struct target target, const struct streaming *followed) {
    return followed ? digest_join(target_key(target), followed->key) : target_key(target);
}

const char *version_script_name(const struct version *version) {
    return version->target.kind == TARGET_SCRIPT ? version->evaluation->name : NULL;
}

void version_expire_by(struct version *version, int64_t time) {
    if (time && (!version->expires || time < version->expires))
        version->expires = time;
}

int64_t version_expiry(struct version *version) {
    int64_t expires = untracked_expiry(version->evaluation);

    monitor_lock(engine_monitor(version->engine));
    if (!expires || (version->expires && version->expires < expires))
        expires = version->expires;
    monitor_unlock(engine_monitor(version->engine));
    return expires;
}

void version_release(struct version *version) {
    if (!version || --version->references)
        return;

    list_remove(&version->by_use);
    vector_release(&version->roots.all);
    vector_release(&version->imports.all);
    vector_release(&version->rejects.all);
    map_release(&version->pieces, free);
    map_release(&version->headings, free);
    input_states_free(version->inputs);
    streaming_release(version->followed);
    evaluation_release(version->evaluation);
    free(version->script_failure);
    free(version->failure);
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

void version_add_rejects(struct version *version, const struct steps *rejects) {
    vector_each (step, &rejects->all) {
        bool known = false;

        vector_each (other, &version->rejects.all)
            known |= digest_equal((*other)->plan_digest, (*step)->plan_digest);
        if (!known)
            vector_push(&version->rejects.all, *step);
    }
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
    struct timespec newest = watchlist_newest(version->evaluation->watch);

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

static void set_failure(struct version *version, const struct failure *failure) {
    free(version->failure);
    version->failure = failure ? NEW(struct failure) : NULL;
    if (failure)
        *version->failure = *failure;
}

const struct error *version_failure(const struct version *version, const struct step *step) {
    const struct failure *failure = version->failure;

    if (version->state == VERSION_FAILED)
        return version->script_failure;
    if (!failure || (failure->of_script && version->state == VERSION_COMPLETE))
        return NULL;
    return !failure->step || failure->step == step ? &failure->error : NULL;
}

static void inherit_failure(struct version *version, const struct version *older) {
    if (older->state == VERSION_FAILED) {
        set_failure(version, &(struct failure){.of_script = true,
                                               .evaluation = older->evaluation->id,
                                               .began = older->evaluation->observation->began,
                                               .time = older->started,
                                               .error = *older->script_failure});
    } else if (version_failure(older, older->result)) {
        set_failure(version, older->failure);
        version->failure->step = NULL;
    }
}

void version_replace(struct version *version, struct version *older) {
    if (older) {
        version->modified = older->modified;
        version->replaced = older->replaced;
        version->lifetime = older->lifetime;
        if (older->stale)
            clock_gettime(CLOCK_REALTIME_COARSE, &version->replaced);
        inherit_failure(version, older);
        list_remove(&older->by_use);
    }
    map_put(&version->engine->versions, version_key(version->target, version->followed), version);
    version_release(older);
}

/* The version that has taken its place, or NULL. */
static struct version *successor_of(const struct version *version) {
    struct version *latest =
        map_get(&version->engine->versions, version_key(version->target, version->followed));

    return latest == version ? NULL : latest;
}

/* Whether it would be no news to a version how an older one has fared. */
static bool knows_better(const struct version *latest, const struct version *older) {
    return latest->has_succeeded ||
           (latest->failure && latest->failure->evaluation > older->evaluation->id);
}

void version_record_end(struct version *version) {
    monitor_lock(engine_monitor(version->engine));
    struct version *latest = successor_of(version);

    if (latest && !knows_better(latest, version)) {
        if (version->state == VERSION_FAILED)
            inherit_failure(latest, version);
        else if (version->state == VERSION_COMPLETE && latest->failure &&
                 latest->failure->of_script)
            set_failure(latest, NULL);
    }
    monitor_unlock(engine_monitor(version->engine));
}

/* `step` is NULL for the dataset itself, as an older version read it. */
static void record_success(struct version *version, const struct step *step,
                           struct content content) {
    const struct failure *failure = version->failure;
    bool of_dataset = !step || step == version->result;

    version->has_succeeded |=
        step && of_dataset && content.kind == CONTENT_DATA && !*content.ending;
    if (!failure || (failure->step ? failure->step != step : !of_dataset))
        return;
    if ((content.kind == CONTENT_DATA && !*content.ending) ||
        (failure->content.kind == content.kind && failure->content.number == content.number &&
         !strcmp(failure->content.ending, content.ending)))
        set_failure(version, NULL);
}

void version_record_read(struct version *version, const struct step *step, struct content content,
                         const struct error *error) {
    monitor_lock(engine_monitor(version->engine));
    struct version *latest = successor_of(version);
    bool is_news = latest && step == version->result && !knows_better(latest, version);

    /* That records cannot be added up or converted must not hide that they cannot be computed. */
    if (error && content_may_fail_alone(content) && version_failure(version, step) &&
        version->failure && !content_may_fail_alone(version->failure->content)) {
        version->stale |= error->code == ESTALE;
    } else if (error) {
        struct failure failure = {.step = step,
                                  .content = content,
                                  .evaluation = version->evaluation->id,
                                  .began = version->evaluation->observation->began,
                                  .time = clock_now(),
                                  .error = *error};

        /* That an old handle has lost its bytes is news whatever has happened since. */
        version->stale |= error->code == ESTALE;
        if (error->code == ESTALE)
            failure.step = NULL;
        set_failure(version, &failure);

        failure.step = NULL;
        if (is_news || (latest && error->code == ESTALE))
            set_failure(latest, &failure);
    } else {
        record_success(version, step, content);
        if (is_news)
            record_success(latest, NULL, content);
    }
    monitor_unlock(engine_monitor(version->engine));
}
