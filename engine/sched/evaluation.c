#include "sched/evaluation.h"

#include "sched/output_meta.h"

/* About what each of these takes, with its slots in tables and the allocator's share. */
enum {
    STEP_SIZE = 768,
    LITERAL_SIZE = 192,
    FILE_SIZE = 768,
    SPLIT_SIZE = 48,
    PATH_SIZE = 224
};

struct evaluation *evaluation_new(const char *name, bool on_terminal) {
    static _Atomic uint64_t last_id;
    struct evaluation *evaluation = NEW(struct evaluation);

    evaluation->references = 1;
    evaluation->id = ++last_id;
    evaluation->name = string_copy(name);
    evaluation->watch = watchlist_new();
    evaluation->observation = observation_new();
    evaluation->readings = evaluation->observation->readings;
    evaluation->on_terminal = on_terminal;
    log_init(&evaluation->log);
    pthread_mutex_init(&evaluation->lock, NULL);
    return evaluation;
}

struct evaluation *evaluation_retain(struct evaluation *evaluation) {
    evaluation->references++;
    return evaluation;
}

static void release_attachment(void *blob) {
    blob_release(blob);
}

static void free_summary(void *summary) {
    blob_release(((struct summary *)summary)->blob);
    untracked_list_release(&((struct summary *)summary)->untracked);
    free(summary);
}

void evaluation_release(struct evaluation *evaluation) {
    if (--evaluation->references)
        return;

    vector_each (step, &evaluation->steps.all)
        step_free(*step);
    vector_each (source, &evaluation->sources)
        source_free(*source);
    vector_each (upstream, &evaluation->upstream)
        evaluation_release(*upstream);
    vector_release(&evaluation->steps.all);
    vector_release(&evaluation->sources);
    vector_release(&evaluation->upstream);
    map_release(&evaluation->derived, NULL);
    map_release(&evaluation->attachments, release_attachment);
    buffer_release(&evaluation->attachment_names);
    map_release(&evaluation->summaries, free_summary);
    split_diagnostics_release(&evaluation->diagnostics);
    watchlist_free(evaluation->watch);
    observation_release(evaluation->observation);
    log_release(&evaluation->log);
    pthread_mutex_destroy(&evaluation->lock);
    free(evaluation->name);
    free(evaluation);
}

void evaluation_add_readings(struct evaluation *evaluation, struct slice encoded) {
    watchlist_apply(evaluation->readings, encoded);
}

void evaluation_add_diagnostics(struct evaluation *evaluation, struct slice encoded) {
    if (!encoded.size)
        return;
    pthread_mutex_lock(&evaluation->lock);
    split_diagnostics_merge(&evaluation->diagnostics, encoded);
    pthread_mutex_unlock(&evaluation->lock);
}

/* Calls `visit` on each evaluation upstream and then on this one, holding the lock of that
 * evaluation. */
static void visit_runs(struct evaluation *evaluation, void (*visit)(struct evaluation *, void *),
                       void *context) {
    pthread_mutex_lock(&evaluation->lock);
    vector_each (upstream, &evaluation->upstream) {
        pthread_mutex_lock(&(*upstream)->lock);
        visit(*upstream, context);
        pthread_mutex_unlock(&(*upstream)->lock);
    }
    visit(evaluation, context);
    pthread_mutex_unlock(&evaluation->lock);
}

static void append_diagnostics(struct evaluation *evaluation, void *copy) {
    split_diagnostics_merge(copy, buffer_slice(&evaluation->diagnostics.encoded));
}

void evaluation_copy_diagnostics(struct evaluation *evaluation, struct split_diagnostics *copy) {
    visit_runs(evaluation, append_diagnostics, copy);
}

static void append_sources(struct evaluation *evaluation, void *context) {
    struct sources *sources = context;

    vector_each (source, &evaluation->sources)
        vector_push(&sources->all, *source);
}

void evaluation_list_sources(struct evaluation *evaluation, struct sources *sources) {
    visit_runs(evaluation, append_sources, sources);
}

void evaluation_add_step(struct evaluation *evaluation, struct step *step) {
    evaluation->size += STEP_SIZE;
    vector_each (literal, &step->literals)
        evaluation->size += LITERAL_SIZE + blob_size(literal->records);

    pthread_mutex_lock(&evaluation->lock);
    vector_push(&evaluation->steps.all, step);
    pthread_mutex_unlock(&evaluation->lock);
}

void evaluation_add_source(struct evaluation *evaluation, struct source *source) {
    evaluation->size +=
        FILE_SIZE * source_file_count(source) + SPLIT_SIZE * source_split_count(source);

    pthread_mutex_lock(&evaluation->lock);
    vector_push(&evaluation->sources, source);
    pthread_mutex_unlock(&evaluation->lock);
}

/* Called with the lock held. */
static void add_upstream_once(struct evaluation *evaluation, struct evaluation *upstream) {
    vector_each (known, &evaluation->upstream)
        if (*known == upstream)
            return;
    vector_push(&evaluation->upstream, evaluation_retain(upstream));
}

/* The list is kept flat, so that looking upstream needs no walk. A finished script's is fixed. */
void evaluation_add_upstream(struct evaluation *evaluation, struct evaluation *upstream) {
    pthread_mutex_lock(&evaluation->lock);
    add_upstream_once(evaluation, upstream);
    vector_each (further, &upstream->upstream)
        add_upstream_once(evaluation, *further);
    pthread_mutex_unlock(&evaluation->lock);
}

/* Leaves `bytes` empty. */
static void attach(struct evaluation *evaluation, struct digest name, struct buffer *bytes) {
    pthread_mutex_lock(&evaluation->lock);
    if (map_get(&evaluation->attachments, name)) {
        buffer_release(bytes);
    } else {
        struct blob *blob = blob_new();

        blob->head = *bytes;
        *bytes = (struct buffer){0};
        map_put(&evaluation->attachments, name, blob);
        wire_put_digest(&evaluation->attachment_names, name);
        evaluation->size += blob->head.size;
    }
    pthread_mutex_unlock(&evaluation->lock);
}

static void attach_copy(struct evaluation *evaluation, struct digest name, struct slice bytes) {
    struct buffer copy = {0};

    buffer_append(&copy, bytes.data, bytes.size);
    attach(evaluation, name, &copy);
}

struct step *evaluation_derive(struct evaluation *evaluation, struct step *parent,
                               struct derivation derivation) {
    struct step *step = step_new(derivation.kind, derivation.option,
                                 derivation.kind == STEP_COALESCE ? 1 : parent->partitions);

    step->flags = derivation.flags;
    step->level = derivation.level;
    vector_push(&step->parents, parent);
    if (derivation.body.size) {
        step->body = digest_of(derivation.body);
        attach_copy(evaluation, step->body, derivation.body);
    }
    step_seal(step, step->body, (struct digest){0});

    struct digest name = digest_join_number(step->operation, (uintptr_t)parent);
    pthread_mutex_lock(&evaluation->lock);
    struct step *known = map_get(&evaluation->derived, name);
    if (known) {
        step_free(step);
        step = known;
    } else {
        map_put(&evaluation->derived, name, step);
        evaluation->size += STEP_SIZE;
        evaluation->derived_count++;
        vector_push(&evaluation->steps.all, step);
    }
    pthread_mutex_unlock(&evaluation->lock);
    return step;
}

/* A broadcast may be huge, so it is moved to the front of the message and not copied. */
bool evaluation_attach(struct evaluation *evaluation, struct message *message) {
    struct wire in = message_fields(message);
    struct digest name = wire_digest(&in);
    struct slice bytes = wire_bytes(&in);

    if (in.failed)
        return false;
    if (bytes.size < message->body.capacity / 2) {
        attach_copy(evaluation, name, bytes);
        return true;
    }
    memmove(message->body.data, bytes.data, bytes.size);
    message->body.size = bytes.size;
    attach(evaluation, name, &message->body);
    return true;
}

/* Locks nest downstream first, and datasets form no cycle. */
bool evaluation_fetch(struct evaluation *evaluation, struct digest name, struct slice *bytes,
                      struct error *error) {
    pthread_mutex_lock(&evaluation->lock);
    const struct blob *blob = map_get(&evaluation->attachments, name);
    for (size_t i = 0; !blob && i < evaluation->upstream.count; i++) {
        struct evaluation *upstream = evaluation->upstream.items[i];

        pthread_mutex_lock(&upstream->lock);
        blob = map_get(&upstream->attachments, name);
        pthread_mutex_unlock(&upstream->lock);
    }
    pthread_mutex_unlock(&evaluation->lock);

    if (blob)
        *bytes = buffer_slice(&blob->head);
    return blob || error_set(error, ENOENT,
                             "a function, class or broadcast is not part of this evaluation");
}

static void append_attachment_names(struct evaluation *evaluation, void *out) {
    buffer_append(out, evaluation->attachment_names.data, evaluation->attachment_names.size);
}

void evaluation_list_attachments(struct evaluation *evaluation, struct buffer *out) {
    visit_runs(evaluation, append_attachment_names, out);
}

void evaluation_add_summary(struct evaluation *evaluation, struct digest name, struct blob *blob) {
    struct output_meta meta;

    output_meta_read(blob, &meta);
    pthread_mutex_lock(&evaluation->lock);
    if (!map_get(&evaluation->summaries, name)) {
        struct summary *summary = NEW(struct summary);

        summary->blob = blob_retain(blob);
        watchlist_decode_untracked(meta.watch, &summary->untracked);
        map_put(&evaluation->summaries, name, summary);
        split_diagnostics_merge(&evaluation->diagnostics, meta.diagnostics);
        evaluation->size += blob->meta.size;
    }
    pthread_mutex_unlock(&evaluation->lock);
}

struct summary *evaluation_summary(struct evaluation *evaluation, struct digest name) {
    pthread_mutex_lock(&evaluation->lock);
    struct summary *summary = map_get(&evaluation->summaries, name);
    pthread_mutex_unlock(&evaluation->lock);
    return summary;
}

struct weighing {
    const struct map *marked;
    uint64_t size;
};

static void add_size(struct evaluation *evaluation, void *context) {
    struct weighing *weighing = context;

    if (!map_get(weighing->marked, map_key_number(evaluation->id)))
        weighing->size += evaluation->size + evaluation->diagnostics.encoded.size +
                          PATH_SIZE * (watchlist_count(evaluation->watch) +
                                       watchlist_count(evaluation->readings));
}

uint64_t evaluation_size(struct evaluation *evaluation, const struct map *marked) {
    struct weighing weighing = {marked, 0};

    visit_runs(evaluation, add_size, &weighing);
    return weighing.size;
}

static void mark(struct evaluation *evaluation, void *marked) {
    map_put(marked, map_key_number(evaluation->id), evaluation);
}

void evaluation_mark(struct evaluation *evaluation, struct map *marked) {
    visit_runs(evaluation, mark, marked);
}
