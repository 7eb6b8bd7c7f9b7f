#include "dataset/define.h"

#include "sched/runner.h"
#include "source/input_states.h"
#include "source/live/first_bytes.h"
#include "source/live/live_end.h"
#include "source/splits/moved_splits.h"

enum {
    BYTES_PER_EARLY_WORKER = 8 << 20 /* for less, one that goes unused would be a real cost */
};

static bool is_written_by_script(void *context, const char *path) {
    const struct session *session = context;

    return session->driver->observer && observer_saw_written(session->driver->observer, path);
}

/* A submitted program is no version of anything, and sees its files as they are at each use. */
static void share_input_states(struct session *session, struct source_place *place) {
    if (session->version->evaluation->on_terminal)
        return;
    place->states = session->version->inputs;
    place->is_own = is_written_by_script;
    place->context = session;
}

/* Without a source, the error says why. To a reader, ENOENT would mean that the dataset is gone. */
static void record_input(struct version *version, const struct source *source,
                         struct error *error) {
    if (!source && error->code == ENOENT) {
        version->lacks_input = true;
        error->code = EIO;
    }

    monitor_lock(engine_monitor(version->engine));
    version->stale |= input_states_are_outdated(version->inputs);
    if (source)
        version_expire_by(version, live_end_moves_at(source));
    monitor_unlock(engine_monitor(version->engine));
}

static void start_workers_early(struct session *session, const struct source *source) {
    struct version *version = session->version;

    if (session->is_only_outline || session->sources.count)
        return;
    monitor_lock(engine_monitor(version->engine));
    runners_expect(&version->engine->scheduler, version->evaluation,
                   MIN(source_split_count(source), source_size(source) / BYTES_PER_EARLY_WORKER));
    monitor_unlock(engine_monitor(version->engine));
}

bool define_source(struct request *request, struct error *error) {
    struct session *session = request->session;
    const struct engine_options *settings = session->version->engine->options;
    const char *hidden[] = {settings->cache_dir, settings->ctl, settings->mountpoint, NULL};
    struct source_place place = {settings->source,
                                 .hidden = hidden,
                                 .live = &session->version->engine->scheduler.live,
                                 .live_globs = settings->live.items,
                                 .live_glob_count = settings->live.count,
                                 .on_cluster = settings->master};
    struct source_options options = {0};
    struct source *source = NULL;

    share_input_states(session, &place);
    source_options_take(&options, &request->in);
    streaming_apply(session->version->followed, &options, &place);
    if (request->in.failed)
        request_fail_malformed(error);
    else if (!settings->input || strcmp(options.path, "-") != 0 ||
             (place.folder = settings->input->save(settings->input, error)))
        source = source_new(&options, &place, session->version->evaluation->watch, error);
    source_options_release(&options);
    record_input(session->version, source, error);
    if (!source)
        return false;

    start_workers_early(session, source);
    wire_put_number(&request->reply, session->sources.count);
    wire_put_number(&request->reply, source_split_count(source));
    evaluation_add_source(session->version->evaluation, source);
    vector_push(&session->sources, source);
    return true;
}

static struct source *take_source(struct request *request) {
    size_t id = wire_below(&request->in, request->session->sources.count);

    return request->in.failed ? NULL : request->session->sources.items[id];
}

bool define_split_offsets(struct request *request, struct error *error) {
    struct source *source = take_source(request);

    return source ? source_put_offsets(source, &request->reply, error)
                  : request_fail_malformed(error);
}

bool define_first_bytes(struct request *request, struct error *error) {
    struct source *source = take_source(request);

    return source ? source_put_first_bytes(source, &request->in, &request->reply, error)
                  : request_fail_malformed(error);
}

bool define_read(struct request *request, struct error *error) {
    struct source *source = take_source(request);

    return source ? source_put_bytes(source, &request->in, &request->reply, error)
                  : request_fail_malformed(error);
}

bool define_moved_splits(struct request *request, struct error *error) {
    struct source *source = take_source(request);

    return source ? source_move_splits(source, &request->in, error) : request_fail_malformed(error);
}

/* What a user wrote to `persist` outranks the script. */
static void set_level(struct engine *engine, struct step *step, enum storage_level level,
                      bool chosen) {
    /* Only the disk outlasts a command. */
    if (level && engine->options->is_transient)
        level |= STORAGE_DISK;

    monitor_lock(engine_monitor(engine));
    const enum storage_level *written = map_get(&engine->levels, step->plan_digest);
    step_set_level(step, written ? *written : level, written || chosen);
    monitor_unlock(engine_monitor(engine));
}

/* A window that slides is the same plan from one second to the next, so followers go on. */
static void seal_with(struct step *step, struct digest fingerprint, struct digest salt) {
    if (step->flags & STEP_SLIDES)
        step_seal(step, (struct digest){0}, digest_join(salt, fingerprint));
    else
        step_seal(step, fingerprint, salt);
}

/* A step that was dropped in any script brings its generation to the rest of this one. */
static void salt_and_seal(struct session *session, struct step *step, struct digest fingerprint) {
    seal_with(step, fingerprint, session->salt);
    if (!digest_known(step->body) || session->version->evaluation->on_terminal)
        return;

    struct digest generation = generation_of_step(session->version->engine, step);
    if (digest_known(generation)) {
        session->salt = digest_join(session->salt, generation);
        seal_with(step, fingerprint, session->salt);
    }
}

/*
 * A script that applies the same functions to the same data twice, as in the rounds of a random
 * experiment, means to run them twice. So each repeat gets a key of its own.
 */
static void seal(struct session *session, struct step *step, struct digest fingerprint) {
    salt_and_seal(session, step, fingerprint);
    if (!digest_known(step->body))
        return;

    size_t repeats = map_get_number(&session->repeats, step->plan_digest);
    map_put_number(&session->repeats, step->plan_digest, repeats + 1);
    if (repeats)
        salt_and_seal(session, step, digest_join_number(fingerprint, repeats));
}

static void adopt(struct session *session, struct step *step, struct digest fingerprint,
                  enum storage_level level) {
    seal(session, step, fingerprint);
    set_level(session->version->engine, step, level, false);
    step->script = version_script_name(session->version);
    evaluation_add_step(session->version->evaluation, step);
    vector_push(&session->steps.all, step);

    if (step->flags & STEP_ACCUMULATES)
        map_put_number(&session->accumulating, step->plan_digest, session->steps.all.count);
}

struct step *define_alias(struct session *session, struct step *original) {
    struct step *step = step_new(STEP_UNION, 0, original->partitions);

    vector_push(&step->parents, original);
    adopt(session, step, (struct digest){0}, STORAGE_NONE);
    return step;
}

static void take_inputs(struct request *request, struct step *step) {
    struct wire *in = &request->in;

    for (size_t count = wire_count(in); count && !in->failed; count--)
        vector_push(&step->parents, request_step(request));

    while (step->kind == STEP_LITERAL && wire_has_more(in)) {
        struct slice records = wire_bytes(in);
        struct blob *blob = blob_new();

        buffer_append(&blob->head, records.data, records.size);
        vector_push(&step->literals, (struct literal){blob, digest_of(records)});
    }

    /* A source's id differs between evaluations, so it must not reach the key. */
    if (step->kind == STEP_FILES && step->option < request->session->sources.count) {
        step->source = request->session->sources.items[step->option];
        step->option = 0;
    }
}

bool define_step(struct request *request, struct error *error) {
    struct wire *in = &request->in;
    enum step_kind kind = wire_below(in, STEP_KINDS);
    struct step *step = step_new(kind, wire_number(in), 0);

    step->flags = wire_number(in);
    enum storage_level level = wire_below(in, STORAGE_MEMORY_AND_DISK + 1);
    step->partitions = wire_number(in);
    struct digest fingerprint = wire_digest(in);
    step->body = wire_digest(in);
    step->operator_name = wire_text(in);
    step->place = wire_text(in);
    step->code = wire_text(in);
    step->execution = wire_text(in);
    take_inputs(request, step);

    if (in->failed || !step_is_sound(step)) {
        step_free(step);
        return request_fail_malformed(error);
    }

    if (kind == STEP_GATHER)
        vector_each (scatter, &step->parents)
            if (!(*scatter)->gathers)
                (*scatter)->gathers = step->partitions;
    wire_put_number(&request->reply, request->session->steps.all.count);
    adopt(request->session, step, fingerprint, level);
    return true;
}

bool define_persist(struct request *request, struct error *error) {
    struct step *step = request_step(request);
    enum storage_level level = wire_below(&request->in, STORAGE_MEMORY_AND_DISK + 1);

    if (!step || request->in.failed)
        return request_fail_malformed(error);
    set_level(request->session->version->engine, step, level, true);
    return true;
}
