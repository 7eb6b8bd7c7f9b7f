#include "sched/script_run.h"

struct scope *scope_new(const char *name, bool on_terminal) {
    static _Atomic uint64_t last_id;
    struct scope *scope = NEW(struct scope);

    scope->references = 1;
    scope->id = ++last_id;
    scope->name = string_copy(name);
    scope->watch = watchlist_new();
    scope->readings = watchlist_new();
    scope->on_terminal = on_terminal;
    log_init(&scope->log);
    pthread_mutex_init(&scope->lock, NULL);
    return scope;
}

struct scope *scope_retain(struct scope *scope) {
    scope->references++;
    return scope;
}

static void release_attachment(void *blob) {
    blob_release(blob);
}

void scope_release(struct scope *scope) {
    if (--scope->references)
        return;

    vector_each (step, &scope->steps.all)
        step_free(*step);
    vector_each (source, &scope->sources)
        source_free(*source);
    vector_each (upstream, &scope->upstream)
        scope_release(*upstream);
    vector_release(&scope->steps.all);
    vector_release(&scope->sources);
    vector_release(&scope->upstream);
    map_release(&scope->derived, NULL);
    map_release(&scope->attachments, release_attachment);
    buffer_release(&scope->attachment_names);
    watchlist_free(scope->watch);
    watchlist_free(scope->readings);
    log_release(&scope->log);
    pthread_mutex_destroy(&scope->lock);
    free(scope->name);
    free(scope);
}

void scope_note_readings(struct scope *scope, struct slice encoded) {
    watchlist_merge(scope->readings, encoded, false);
}

void scope_add_step(struct scope *scope, struct step *step) {
    pthread_mutex_lock(&scope->lock);
    vector_push(&scope->steps.all, step);
    pthread_mutex_unlock(&scope->lock);
}

void scope_add_source(struct scope *scope, struct source *source) {
    pthread_mutex_lock(&scope->lock);
    vector_push(&scope->sources, source);
    pthread_mutex_unlock(&scope->lock);
}

/* Called with the lock held. */
static void add_upstream_once(struct scope *scope, struct scope *upstream) {
    vector_each (known, &scope->upstream)
        if (*known == upstream)
            return;
    vector_push(&scope->upstream, scope_retain(upstream));
}

/* The list is kept flat, so that looking upstream needs no walk. A finished script's is fixed. */
void scope_add_upstream(struct scope *scope, struct scope *upstream) {
    pthread_mutex_lock(&scope->lock);
    add_upstream_once(scope, upstream);
    vector_each (further, &upstream->upstream)
        add_upstream_once(scope, *further);
    pthread_mutex_unlock(&scope->lock);
}

struct step *scope_derive(struct scope *scope, struct step *parent, struct derivation derivation) {
    struct step *step = step_new(derivation.kind, derivation.option,
                                 derivation.kind == STEP_COALESCE ? 1 : parent->partitions);

    step->flags = derivation.flags;
    step->level = derivation.level;
    vector_push(&step->parents, parent);
    if (derivation.body.size) {
        step->body = digest_of(derivation.body);
        scope_attach(scope, step->body, derivation.body);
    }
    step_seal(step, step->body, (struct digest){0});

    struct digest name = digest_join_number(step->operation, (uintptr_t)parent);
    pthread_mutex_lock(&scope->lock);
    struct step *known = map_get(&scope->derived, name);
    if (known) {
        step_free(step);
        step = known;
    } else {
        map_put(&scope->derived, name, step);
        vector_push(&scope->steps.all, step);
    }
    pthread_mutex_unlock(&scope->lock);
    return step;
}

void scope_attach(struct scope *scope, struct digest name, struct slice bytes) {
    pthread_mutex_lock(&scope->lock);
    if (!map_get(&scope->attachments, name)) {
        struct blob *blob = blob_new();

        buffer_append(&blob->head, bytes.data, bytes.size);
        map_put(&scope->attachments, name, blob);
        wire_put_digest(&scope->attachment_names, name);
    }
    pthread_mutex_unlock(&scope->lock);
}

/* Locks nest downstream first, and datasets form no cycle. */
bool scope_fetch(struct scope *scope, struct digest name, struct slice *bytes) {
    pthread_mutex_lock(&scope->lock);
    const struct blob *blob = map_get(&scope->attachments, name);
    for (size_t i = 0; !blob && i < scope->upstream.count; i++) {
        struct scope *upstream = scope->upstream.items[i];

        pthread_mutex_lock(&upstream->lock);
        blob = map_get(&upstream->attachments, name);
        pthread_mutex_unlock(&upstream->lock);
    }
    pthread_mutex_unlock(&scope->lock);

    if (blob)
        *bytes = buffer_slice(&blob->head);
    return blob;
}

void scope_list_attachments(struct scope *scope, struct buffer *out) {
    pthread_mutex_lock(&scope->lock);
    buffer_append(out, scope->attachment_names.data, scope->attachment_names.size);
    vector_each (each, &scope->upstream) {
        struct scope *upstream = *each;

        pthread_mutex_lock(&upstream->lock);
        buffer_append(out, upstream->attachment_names.data, upstream->attachment_names.size);
        pthread_mutex_unlock(&upstream->lock);
    }
    pthread_mutex_unlock(&scope->lock);
}

bool scope_answer_fetch(struct scope *scope, struct wire *in, struct buffer *reply,
                        struct error *error) {
    struct slice bytes;

    if (!scope_fetch(scope, wire_digest(in), &bytes))
        return error_set(error, ENOENT, "a function, class or broadcast is not part of this run");
    wire_put_bytes(reply, bytes);
    return true;
}
