#include "sched/script_run.h"

#include "sched/output_meta.h"

/* About what each of these takes, with its slots in tables and the allocator's share. */
enum {
    STEP_SIZE = 768,
    LITERAL_SIZE = 192,
    FILE_SIZE = 768,
    SPLIT_SIZE = 48,
    PATH_SIZE = 224
};

struct script_run *script_run_new(const char *name, bool on_terminal) {
    static _Atomic uint64_t last_id;
    struct script_run *run = NEW(struct script_run);

    run->references = 1;
    run->id = ++last_id;
    run->name = string_copy(name);
    run->watch = watchlist_new();
    run->observation = observation_new();
    run->readings = run->observation->readings;
    run->on_terminal = on_terminal;
    log_init(&run->log);
    pthread_mutex_init(&run->lock, NULL);
    return run;
}

struct script_run *script_run_retain(struct script_run *run) {
    run->references++;
    return run;
}

static void release_attachment(void *blob) {
    blob_release(blob);
}

static void free_summary(void *summary) {
    blob_release(((struct summary *)summary)->blob);
    free(summary);
}

void script_run_release(struct script_run *run) {
    if (--run->references)
        return;

    vector_each (step, &run->steps.all)
        step_free(*step);
    vector_each (source, &run->sources)
        source_free(*source);
    vector_each (upstream, &run->upstream)
        script_run_release(*upstream);
    vector_release(&run->steps.all);
    vector_release(&run->sources);
    vector_release(&run->upstream);
    map_release(&run->derived, NULL);
    map_release(&run->attachments, release_attachment);
    buffer_release(&run->attachment_names);
    map_release(&run->summaries, free_summary);
    split_diagnostics_release(&run->diagnostics);
    watchlist_free(run->watch);
    observation_release(run->observation);
    log_release(&run->log);
    pthread_mutex_destroy(&run->lock);
    free(run->name);
    free(run);
}

void script_run_note_readings(struct script_run *run, struct slice encoded) {
    watchlist_apply(run->readings, encoded);
}

void script_run_note_diagnostics(struct script_run *run, struct slice encoded) {
    if (!encoded.size)
        return;
    pthread_mutex_lock(&run->lock);
    split_diagnostics_merge(&run->diagnostics, encoded);
    pthread_mutex_unlock(&run->lock);
}

/* Calls `visit` on each run upstream and then on this one, holding the lock of that run. */
static void visit_runs(struct script_run *run, void (*visit)(struct script_run *, void *),
                       void *context) {
    pthread_mutex_lock(&run->lock);
    vector_each (upstream, &run->upstream) {
        pthread_mutex_lock(&(*upstream)->lock);
        visit(*upstream, context);
        pthread_mutex_unlock(&(*upstream)->lock);
    }
    visit(run, context);
    pthread_mutex_unlock(&run->lock);
}

static void append_diagnostics(struct script_run *run, void *copy) {
    split_diagnostics_merge(copy, buffer_slice(&run->diagnostics.encoded));
}

void script_run_copy_diagnostics(struct script_run *run, struct split_diagnostics *copy) {
    visit_runs(run, append_diagnostics, copy);
}

static void append_sources(struct script_run *run, void *context) {
    struct sources *sources = context;

    vector_each (source, &run->sources)
        vector_push(&sources->all, *source);
}

void script_run_list_sources(struct script_run *run, struct sources *sources) {
    visit_runs(run, append_sources, sources);
}

void script_run_add_step(struct script_run *run, struct step *step) {
    run->size += STEP_SIZE;
    vector_each (literal, &step->literals)
        run->size += LITERAL_SIZE + blob_size(literal->records);

    pthread_mutex_lock(&run->lock);
    vector_push(&run->steps.all, step);
    pthread_mutex_unlock(&run->lock);
}

void script_run_add_source(struct script_run *run, struct source *source) {
    run->size += FILE_SIZE * source_file_count(source) + SPLIT_SIZE * source_split_count(source);

    pthread_mutex_lock(&run->lock);
    vector_push(&run->sources, source);
    pthread_mutex_unlock(&run->lock);
}

/* Called with the lock held. */
static void add_upstream_once(struct script_run *run, struct script_run *upstream) {
    vector_each (known, &run->upstream)
        if (*known == upstream)
            return;
    vector_push(&run->upstream, script_run_retain(upstream));
}

/* The list is kept flat, so that looking upstream needs no walk. A finished script's is fixed. */
void script_run_add_upstream(struct script_run *run, struct script_run *upstream) {
    pthread_mutex_lock(&run->lock);
    add_upstream_once(run, upstream);
    vector_each (further, &upstream->upstream)
        add_upstream_once(run, *further);
    pthread_mutex_unlock(&run->lock);
}

/* Leaves `bytes` empty. */
static void attach(struct script_run *run, struct digest name, struct buffer *bytes) {
    pthread_mutex_lock(&run->lock);
    if (map_get(&run->attachments, name)) {
        buffer_release(bytes);
    } else {
        struct blob *blob = blob_new();

        blob->head = *bytes;
        *bytes = (struct buffer){0};
        map_put(&run->attachments, name, blob);
        wire_put_digest(&run->attachment_names, name);
        run->size += blob->head.size;
    }
    pthread_mutex_unlock(&run->lock);
}

static void attach_copy(struct script_run *run, struct digest name, struct slice bytes) {
    struct buffer copy = {0};

    buffer_append(&copy, bytes.data, bytes.size);
    attach(run, name, &copy);
}

struct step *script_run_derive(struct script_run *run, struct step *parent,
                               struct derivation derivation) {
    struct step *step = step_new(derivation.kind, derivation.option,
                                 derivation.kind == STEP_COALESCE ? 1 : parent->partitions);

    step->flags = derivation.flags;
    step->level = derivation.level;
    vector_push(&step->parents, parent);
    if (derivation.body.size) {
        step->body = digest_of(derivation.body);
        attach_copy(run, step->body, derivation.body);
    }
    step_seal(step, step->body, (struct digest){0});

    struct digest name = digest_join_number(step->operation, (uintptr_t)parent);
    pthread_mutex_lock(&run->lock);
    struct step *known = map_get(&run->derived, name);
    if (known) {
        step_free(step);
        step = known;
    } else {
        map_put(&run->derived, name, step);
        run->size += STEP_SIZE;
        run->derived_count++;
        vector_push(&run->steps.all, step);
    }
    pthread_mutex_unlock(&run->lock);
    return step;
}

/* A broadcast may be huge, so it is moved to the front of the message and not copied. */
bool script_run_attach(struct script_run *run, struct message *message) {
    struct wire in = message_fields(message);
    struct digest name = wire_digest(&in);
    struct slice bytes = wire_bytes(&in);

    if (in.failed)
        return false;
    if (bytes.size < message->body.capacity / 2) {
        attach_copy(run, name, bytes);
        return true;
    }
    memmove(message->body.data, bytes.data, bytes.size);
    message->body.size = bytes.size;
    attach(run, name, &message->body);
    return true;
}

/* Locks nest downstream first, and datasets form no cycle. */
bool script_run_fetch(struct script_run *run, struct digest name, struct slice *bytes,
                      struct error *error) {
    pthread_mutex_lock(&run->lock);
    const struct blob *blob = map_get(&run->attachments, name);
    for (size_t i = 0; !blob && i < run->upstream.count; i++) {
        struct script_run *upstream = run->upstream.items[i];

        pthread_mutex_lock(&upstream->lock);
        blob = map_get(&upstream->attachments, name);
        pthread_mutex_unlock(&upstream->lock);
    }
    pthread_mutex_unlock(&run->lock);

    if (blob)
        *bytes = buffer_slice(&blob->head);
    return blob ||
           error_set(error, ENOENT, "a function, class or broadcast is not part of this run");
}

static void append_attachment_names(struct script_run *run, void *out) {
    buffer_append(out, run->attachment_names.data, run->attachment_names.size);
}

void script_run_list_attachments(struct script_run *run, struct buffer *out) {
    visit_runs(run, append_attachment_names, out);
}

void script_run_add_summary(struct script_run *run, struct digest name, struct blob *blob) {
    struct output_meta meta;

    output_meta_read(blob, &meta);
    pthread_mutex_lock(&run->lock);
    if (!map_get(&run->summaries, name)) {
        struct summary *summary = NEW(struct summary);

        summary->blob = blob_retain(blob);
        map_put(&run->summaries, name, summary);
        split_diagnostics_merge(&run->diagnostics, meta.diagnostics);
        run->size += blob->meta.size;
    }
    pthread_mutex_unlock(&run->lock);
}

struct summary *script_run_summary(struct script_run *run, struct digest name) {
    pthread_mutex_lock(&run->lock);
    struct summary *summary = map_get(&run->summaries, name);
    pthread_mutex_unlock(&run->lock);
    return summary;
}

struct weighing {
    const struct map *marked;
    uint64_t size;
};

static void add_size(struct script_run *run, void *context) {
    struct weighing *weighing = context;

    if (!map_get(weighing->marked, map_key_number(run->id)))
        weighing->size +=
            run->size + run->diagnostics.encoded.size +
            PATH_SIZE * (watchlist_count(run->watch) + watchlist_count(run->readings));
}

uint64_t script_run_size(struct script_run *run, const struct map *marked) {
    struct weighing weighing = {marked, 0};

    visit_runs(run, add_size, &weighing);
    return weighing.size;
}

static void mark(struct script_run *run, void *marked) {
    map_put(marked, map_key_number(run->id), run);
}

void script_run_mark(struct script_run *run, struct map *marked) {
    visit_runs(run, mark, marked);
}
