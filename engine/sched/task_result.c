#include "sched/task_result.h"

#include "graph/partition_key.h"

/* What an output inherits from its inputs, and adds of its own. */
struct heritage {
    struct watchlist *watch; /* NULL while empty, as it usually stays */
    struct slice last_watch;
    bool watch_conflicts;
    struct outcomes outcomes;
    struct buffer updates;
    struct map updated; /* the steps' partitions that are in `updates` */
};

static void heritage_release(struct heritage *heritage) {
    if (heritage->watch)
        watchlist_free(heritage->watch);
    outcomes_release(&heritage->outcomes);
    buffer_release(&heritage->updates);
    map_release(&heritage->updated, NULL);
}

static void add_watch(struct heritage *heritage, struct slice watch) {
    if (!watch.size || slice_equal(watch, heritage->last_watch))
        return;
    if (!heritage->watch)
        heritage->watch = watchlist_new();
    heritage->watch_conflicts |= !watchlist_merge(heritage->watch, watch, false);
    heritage->last_watch = watch;
}

static void add_update(struct heritage *heritage, struct digest recipe, uint64_t partition,
                       struct slice bytes) {
    struct digest name = digest_join_number(recipe, partition);

    if (map_get(&heritage->updated, name))
        return;
    map_put(&heritage->updated, name, heritage);
    wire_put_digest(&heritage->updates, recipe);
    wire_put_number(&heritage->updates, partition);
    wire_put_bytes(&heritage->updates, bytes);
}

static bool inherit(struct heritage *heritage, const struct task *task, struct error *error) {
    vector_each (input, &task->inputs) {
        struct label label;

        label_read((*input)->output, &label);
        add_watch(heritage, label.watch);
        for (struct wire in = wire_over(label.updates); wire_has_more(&in);) {
            struct digest recipe = wire_digest(&in);
            uint64_t partition = wire_number(&in);

            add_update(heritage, recipe, partition, wire_bytes(&in));
        }
        if (!outcomes_add(&heritage->outcomes, label.shuffles, error))
            return false;
    }
    return true;
}

/* Completes and writes the label, whose side files the scope watches from now on. */
static bool seal(const struct task *task, struct heritage *heritage, struct label label,
                 struct blob *output, struct error *error) {
    struct scope *scope = task->job->scope;
    struct buffer watch = {0};

    if (heritage->watch)
        watchlist_encode(heritage->watch, &watch);
    label.watch = buffer_slice(&watch);
    label.place = task->job->scheduler->shelf.place;
    label.updates = buffer_slice(&heritage->updates);
    label_write(&label, output);

    bool consistent =
        scope->on_terminal || !watch.size ||
        (!heritage->watch_conflicts && watchlist_merge(scope->watch, buffer_slice(&watch), false));
    buffer_release(&watch);
    return consistent ||
           error_set(error, ESTALE,
                     "a file that the script reads changed while it ran; read it again");
}

/* A task that stopped early, as for take(), leaves its split unhashed, and is then not cached. */
static struct digest key_of(const struct task *task) {
    return key_content(task->part,
                       &(struct key_effort){task->job->scheduler->shelf.cache, 0, NULL});
}

/* The label's digest is the shuffle's outcome, which all that read it will carry. */
static bool seal_barrier(const struct task *barrier, struct heritage *heritage, struct label label,
                         struct blob *output, struct error *error) {
    struct digest key = key_of(barrier);
    struct buffer shuffles = {0};

    if (!digest_known(key))
        key = barrier->identity;
    wire_put_digest(&shuffles, key);
    wire_put_digest(&shuffles, label.digest);
    label.shuffles = buffer_slice(&shuffles);

    bool sealed = seal(barrier, heritage, label, output, error);
    if (sealed)
        shelf_note_outcome(&barrier->job->scheduler->shelf, key, label.digest);
    buffer_release(&shuffles);
    return sealed;
}

struct blob *finish_barrier(struct task *barrier, struct error *error) {
    struct heritage heritage = {0};
    struct blob *output = blob_new();
    struct label label = {0};

    vector_each (input, &barrier->inputs) {
        struct label scatter;

        label_read((*input)->output, &scatter);
        label.digest = digest_join(label.digest, scatter.digest);
    }

    if (!inherit(&heritage, barrier, error) ||
        !seal_barrier(barrier, &heritage, label, output, error)) {
        blob_release(output);
        output = NULL;
    }
    heritage_release(&heritage);
    return output;
}

static void count_work(const struct attempt *attempt) {
    const struct attempt_report *report = &attempt->report;
    struct job *job = attempt->task->job;
    struct counters *counters = &job->scheduler->counters;

    counters->partitions_computed++;
    counters->records_native += report->records_native;
    counters->records_python += report->records_python;
    counters->spill_bytes += report->spill_bytes;
    job->records_native += report->records_native;
    job->records_python += report->records_python;
}

static bool label_output(struct attempt *attempt, struct heritage *heritage, struct error *error) {
    const struct task *task = attempt->task;
    struct attempt_report *report = &attempt->report;
    struct buffer shuffles = {0};

    add_watch(heritage, report->watch);
    vector_each (node, &task->stage.nodes)
        if (!node->stored && node->part.step->flags & STEP_ACCUMULATES)
            add_update(heritage, node->part.step->recipe, node->part.partition,
                       wire_bytes(&report->updates));
    if (!inherit(heritage, task, error))
        return false;

    outcomes_encode(&heritage->outcomes, &shuffles);
    struct label label = {
        .records = report->records, .digest = report->digest, .shuffles = buffer_slice(&shuffles)};
    bool sealed = (task_is_barrier(task) ? seal_barrier : seal)(task, heritage, label,
                                                                attempt->output, error);
    buffer_release(&shuffles);
    return sealed;
}

static void cache_output(const struct attempt *attempt) {
    const struct task *task = attempt->task;
    struct digest key = key_of(task);
    enum storage_level level = task_level(task);

    if (attempt->report.transient && task->part.step->kind == STEP_SCATTER)
        level &= STORAGE_MEMORY;
    if (digest_known(key) && !(task->part.step->flags & STEP_VOLATILE))
        shelf_put(&task->job->scheduler->shelf, key, attempt->output, level, task->job->id);
}

struct blob *finish_task(struct attempt *attempt, struct error *error) {
    const struct task *task = attempt->task;
    struct heritage heritage = {0};

    count_work(attempt);

    /* If it is not this attempt's, a reader has seen the start of an earlier one. */
    bool sound = (task->output == attempt->output ||
                  label_check_start(attempt->output, task->output, error)) &&
                 label_output(attempt, &heritage, error);
    if (sound && !heritage.watch_conflicts && !task_is_barrier(task))
        cache_output(attempt);
    heritage_release(&heritage);
    return sound ? blob_retain(attempt->output) : NULL;
}
