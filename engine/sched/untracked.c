#include "sched/untracked.h"

#include "base/assertion.h"
#include "sched/output_meta.h"
#include "sched/scheduler_state.h"

enum {
    MOST_REASONS = 4
};

/* An entry that has been dated reads "SCRIPT\nREASON". A reason holds no line feed. */
static const char *reason_of(const struct untracked *entry) {
    const char *separator = strrchr(entry->text, '\n');

    return separator ? separator + 1 : entry->text;
}

static bool is_dated(const struct untracked *entry) {
    return reason_of(entry) != entry->text;
}

static void date(struct watchlist *list, const struct untracked *entry, const char *script) {
    char *text = string_format("%s\n%s", script, entry->text);

    ASSERT(!is_dated(entry));
    watchlist_add_untracked(list, &(struct untracked){entry->kind, text, clock_wall()});
    free(text);
}

/* What the entry's script asks for now. A script that is not upstream has been renamed or copied.
 */
static int64_t requested_lifetime(struct evaluation *evaluation, const struct untracked *entry) {
    struct slice script = {entry->text, (size_t)(reason_of(entry) - entry->text) - is_dated(entry)};
    int64_t requested = evaluation->observation->lifetime;

    pthread_mutex_lock(&evaluation->lock);
    vector_each (upstream, &evaluation->upstream) {
        int64_t theirs = (*upstream)->observation->lifetime;

        /* A task that is still running has not said whose reading it was. */
        if (!is_dated(entry))
            requested = MAX(requested, theirs);
        else if (slice_equal(script, slice_of((*upstream)->name)))
            requested = theirs;
    }
    pthread_mutex_unlock(&evaluation->lock);
    return requested;
}

/* When the first of some entries runs out, and the shortest lifetime among them. */
struct term {
    int64_t end, lifetime;
};

static const struct term endless = {INT64_MAX, ENDLESS_LIFETIME};

static void shorten(struct term *term, struct evaluation *evaluation,
                    const struct untracked_list *entries) {
    int64_t now = clock_wall();

    vector_each (entry, &entries->all) {
        int64_t lifetime =
            requested_lifetime(evaluation, entry)
                ?: (entry->kind == STAMP_UNTRACKED ? DEFAULT_LIFETIME : ENDLESS_LIFETIME);
        if (lifetime == ENDLESS_LIFETIME)
            continue;

        /* If the clock has been put back, its age is not known. */
        term->end = MIN(term->end, entry->time > now ? 1 : entry->time + lifetime);
        term->lifetime = MIN(term->lifetime, lifetime);
    }
}

static struct term term_of_list(struct evaluation *evaluation, struct watchlist *list,
                                struct term term) {
    struct untracked_list entries = {0};

    watchlist_list_untracked(list, &entries);
    shorten(&term, evaluation, &entries);
    untracked_list_release(&entries);
    return term;
}

static struct term term_of_encoded(struct evaluation *evaluation, struct slice watch,
                                   struct term term) {
    struct untracked_list entries = {0};

    watchlist_decode_untracked(watch, &entries);
    shorten(&term, evaluation, &entries);
    untracked_list_release(&entries);
    return term;
}

static struct term term_of_evaluation(struct evaluation *evaluation) {
    return term_of_list(evaluation, evaluation->readings,
                        term_of_list(evaluation, evaluation->watch, endless));
}

/* A node without inputs runs no function, and a native one reads nothing but its records. */
static bool may_read(const struct stage_node *node) {
    const struct step *step = node->part.step;

    return node->edge_count && step->script && digest_known(step->body) &&
           !(step->execution && strcmp(step->execution, "native") == 0);
}

void untracked_date_task(const struct task *task, struct process *worker,
                         struct watchlist *observed) {
    struct untracked_list entries = {0};

    worker->last_operation = task->part.step->operation;
    if (observed)
        watchlist_take_untracked(observed, &entries);
    vector_each (entry, &entries.all) {
        bool is_filed = false;

        vector_each (node, &task->stage.nodes) {
            if (may_read(node)) {
                date(observed, entry, node->part.step->script);
                is_filed = true;
            }
        }
        if (!is_filed)
            date(observed, entry, task->job->evaluation->name);
    }
    untracked_list_release(&entries);
}

void untracked_date_script(struct evaluation *evaluation, struct process *driver) {
    struct untracked_list entries = {0};

    observer_list_untracked(driver->observer, &entries);
    vector_each (entry, &entries.all)
        date(evaluation->watch, entry, evaluation->name);
    untracked_list_release(&entries);

    date(evaluation->watch, &(struct untracked){STAMP_VARYING, "the script calls sc.expire", 0},
         evaluation->name);
}

/* A result is not made until its last task has ended, so it does not expire while they go on. */
int64_t untracked_expiry(struct evaluation *evaluation) {
    struct term term = term_of_evaluation(evaluation);
    struct period work = observation_last_work(evaluation->observation);

    if (term.lifetime == ENDLESS_LIFETIME)
        return 0;
    if (work.start > term.end)
        return term.end;
    return MAX(term.end, work.end + MIN(term.lifetime, DEFAULT_LIFETIME));
}

bool untracked_has_expired(struct evaluation *evaluation) {
    int64_t expiry = untracked_expiry(evaluation);

    return expiry && clock_wall() > expiry;
}

bool untracked_allows(struct evaluation *evaluation, struct slice watch) {
    return evaluation->on_terminal ||
           term_of_encoded(evaluation, watch, endless).end >= evaluation->observation->began;
}

static struct term term_of_output(struct evaluation *evaluation, const struct blob *output) {
    struct output_meta meta;

    output_meta_read(output, &meta);
    struct term term = term_of_encoded(evaluation, meta.watch, endless);
    for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);) {
        const struct summary *summary = evaluation_summary(evaluation, wire_digest(&in));

        ASSERT(summary);
        shorten(&term, evaluation, &summary->untracked);
    }
    return term;
}

static struct term keep(struct evaluation *evaluation, struct digest key, struct blob *output) {
    struct term term = evaluation->on_terminal ? endless : term_of_output(evaluation, output);

    if (term.lifetime != ENDLESS_LIFETIME && !output->discarded)
        evaluation->size += observation_keep(evaluation->observation, key, output);
    return term;
}

void untracked_keep(struct evaluation *evaluation, struct digest key, struct blob *output) {
    keep(evaluation, key, output);
}

/* True from the second time on that an output of this key is made. */
static bool has_come_back(struct cache *cache, struct digest key) {
    struct digest name = digest_join_text(key, "made");
    struct buffer note = {0};
    bool was_made = cache_get_note(cache, name, false, &note);

    if (!was_made)
        cache_put_note(cache, name, slice_of(""), false);
    buffer_release(&note);
    return was_made;
}

/*
 * What a script has read reaches its steps as values in their functions, and there is no telling
 * which. A step that is stored is taken to have no such value, as is one whose key has come back.
 */
enum storage_level untracked_place(const struct task *task, struct digest key,
                                   struct blob *output) {
    struct evaluation *evaluation = task->job->evaluation;
    struct term term = digest_known(key) ? keep(evaluation, key, output) : endless;

    if (term.lifetime <= DEFAULT_LIFETIME)
        return STORAGE_MEMORY;

    bool may_be_passing =
        !step_is_stored(task->part.step) &&
        term_of_list(evaluation, evaluation->watch, endless).lifetime <= DEFAULT_LIFETIME;
    return may_be_passing && !has_come_back(task->job->scheduler->results.cache, key)
               ? STORAGE_MEMORY
               : task_level(task);
}

static struct evaluation *maker_of(struct evaluation *evaluation, const struct step *step) {
    struct evaluation *maker = evaluation;

    pthread_mutex_lock(&evaluation->lock);
    vector_each (upstream, &evaluation->upstream)
        if ((*upstream)->name == step->script)
            maker = *upstream;
    pthread_mutex_unlock(&evaluation->lock);
    return maker;
}

/* A dataset's records may hold whatever its script has read. An earlier step has been met again. */
enum storage_level untracked_place_stored(struct evaluation *evaluation, const struct step *step,
                                          const struct blob *records) {
    struct term term = term_of_output(evaluation, records);

    if (step->is_result)
        term = term_of_list(evaluation, maker_of(evaluation, step)->watch, term);
    return term.lifetime <= DEFAULT_LIFETIME ? STORAGE_MEMORY : STORAGE_MEMORY_AND_DISK;
}

bool untracked_expires(struct evaluation *evaluation, const struct blob *output) {
    return !evaluation->on_terminal &&
           term_of_output(evaluation, output).lifetime != ENDLESS_LIFETIME;
}

bool untracked_may_share(const struct task *task, struct process *worker) {
    struct digest operation = task->part.step->operation;
    struct untracked_list entries = {0};
    struct term term = endless;

    if (!worker->observer || task->job->evaluation->on_terminal ||
        digest_equal(worker->last_operation, operation) ||
        (!step_is_stored(task->part.step) && task->part.step->kind != STEP_SCATTER))
        return true;

    observer_list_untracked(worker->observer, &entries);
    shorten(&term, task->job->evaluation, &entries);
    untracked_list_release(&entries);
    return term.lifetime == ENDLESS_LIFETIME;
}

static void list_reasons(struct evaluation *evaluation, const struct untracked_list *entries,
                         struct buffer *out) {
    struct map listed = {0};

    vector_each (entry, &entries->all) {
        struct digest reason = map_key_text(reason_of(entry));

        if (listed.count == MOST_REASONS || map_get(&listed, reason) ||
            (entry->kind == STAMP_VARYING && !requested_lifetime(evaluation, entry)))
            continue;
        buffer_format(out, "%s%s", listed.count ? "; " : "", reason_of(entry));
        map_put(&listed, reason, out);
    }
    map_release(&listed, NULL);
}

void untracked_describe(struct evaluation *evaluation, struct watchlist *cached,
                        struct buffer *out) {
    struct untracked_list entries = {0};
    struct buffer reasons = {0};
    struct term term = endless;

    watchlist_list_untracked(evaluation->watch, &entries);
    watchlist_list_untracked(evaluation->readings, &entries);
    watchlist_list_untracked(cached, &entries);
    list_reasons(evaluation, &entries, &reasons);
    shorten(&term, evaluation, &entries);
    untracked_list_release(&entries);

    if (reasons.size) {
        buffer_format(out, "untracked: %s\n", buffer_string(&reasons));
        if (term.lifetime == ENDLESS_LIFETIME)
            buffer_format(out, "expires: never\n");
        else
            buffer_format(out, "expires: %.9g\n",
                          (double)(term.lifetime - term.lifetime % MILLISECOND) / SECOND);
    }
    buffer_release(&reasons);
}
