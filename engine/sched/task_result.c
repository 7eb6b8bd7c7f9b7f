#include "sched/task_result.h"

#include "graph/partition_key.h"
#include "sched/superseded.h"
#include "sched/untracked.h"

enum {
    LARGEST_UNSUMMARISED = 512 /* bytes of a shuffle's metadata */
};

/* What an output inherits from its inputs, and adds of its own. */
struct merged_meta {
    struct watchlist *watch; /* NULL while empty, as it usually stays */
    struct slice last_watch;
    struct buffer observed; /* its worker's own watchlist */
    bool watch_conflicts;
    struct outcomes outcomes;
    struct buffer updates;
    struct map updated; /* the steps' partitions that are in `updates` */
    struct split_diagnostics diagnostics;
    struct buffer summaries;
    struct map summarised; /* the digests in `summaries` */
};

static void merged_meta_release(struct merged_meta *merged) {
    if (merged->watch)
        watchlist_free(merged->watch);
    buffer_release(&merged->observed);
    outcomes_release(&merged->outcomes);
    buffer_release(&merged->updates);
    map_release(&merged->updated, NULL);
    split_diagnostics_release(&merged->diagnostics);
    buffer_release(&merged->summaries);
    map_release(&merged->summarised, NULL);
}

static void add_watch(struct merged_meta *merged, struct slice watch) {
    if (!watch.size || slice_equal(watch, merged->last_watch))
        return;
    if (!merged->watch)
        merged->watch = watchlist_new();
    merged->watch_conflicts |= !watchlist_merge(merged->watch, watch, false);
    merged->last_watch = watch;
}

static void add_update(struct merged_meta *merged, struct digest plan_digest, uint64_t partition,
                       struct slice bytes) {
    struct digest name = digest_join_number(plan_digest, partition);

    if (map_get(&merged->updated, name))
        return;
    map_put(&merged->updated, name, merged);
    wire_put_digest(&merged->updates, plan_digest);
    wire_put_number(&merged->updates, partition);
    wire_put_bytes(&merged->updates, bytes);
}

static void add_summary(struct merged_meta *merged, struct digest name) {
    if (!map_get(&merged->summarised, name))
        wire_put_digest(&merged->summaries, name);
    map_put(&merged->summarised, name, merged);
}

static bool fail_changed(struct error *error) {
    return error_set(error, ESTALE,
                     "a file that the script reads changed while it ran; read it again");
}

/* From the inputs of the nodes that are marked, or with NULL of all. */
static bool inherit(struct merged_meta *merged, const struct task *task, const bool *nodes,
                    struct error *error) {
    vector_each (node, &task->stage.nodes) {
        if (node->kind != STEP_STORED || (nodes && !nodes[node - task->stage.nodes.items]))
            continue;

        struct task *const *input = &task->inputs.items[node->stored_index];
        struct output_meta meta;

        output_meta_read((*input)->output, &meta);
        add_watch(merged, meta.watch);
        split_diagnostics_merge(&merged->diagnostics, meta.diagnostics);
        for (struct wire in = wire_over(meta.updates); wire_has_more(&in);) {
            struct digest plan_digest = wire_digest(&in);
            uint64_t partition = wire_number(&in);

            add_update(merged, plan_digest, partition, wire_bytes(&in));
        }
        for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);)
            add_summary(merged, wire_digest(&in));
        if (!result_cache_share_summaries(meta.summaries, (*input)->job->evaluation,
                                          task->job->evaluation))
            return fail_changed(error);
        if (!outcomes_add(&merged->outcomes, meta.shuffles, error))
            return false;
    }
    return true;
}

/* Moves what a barrier has gathered from its metadata to a summary. */
static void summarise(const struct task *barrier, struct merged_meta *merged,
                      struct output_meta *meta) {
    struct blob *summary = blob_new();

    output_meta_write(&(struct output_meta){.watch = meta->watch,
                                            .place = meta->place,
                                            .updates = meta->updates,
                                            .diagnostics = meta->diagnostics},
                      summary);
    meta->watch = meta->updates = meta->diagnostics = slice_of("");

    struct digest name = digest_of(buffer_slice(&summary->meta));
    add_summary(merged, name);
    evaluation_add_summary(barrier->job->evaluation, name, summary);
    result_cache_put(&barrier->job->scheduler->results, name, summary,
                     untracked_place(barrier, name, summary) | STORAGE_MEMORY, 0);
    superseded_by(barrier, name);
    blob_release(summary);
}

/* Completes and writes the metadata, whose side files the evaluation watches from now on. */
static bool seal(const struct task *task, struct merged_meta *merged, struct output_meta meta,
                 struct blob *output, struct error *error) {
    struct evaluation *evaluation = task->job->evaluation;
    struct buffer watch = {0};

    if (merged->watch)
        watchlist_encode(merged->watch, &watch);
    meta.watch = buffer_slice(&watch);
    meta.place = task->job->scheduler->results.place;
    meta.updates = buffer_slice(&merged->updates);
    meta.diagnostics = buffer_slice(&merged->diagnostics.encoded);

    bool consistent = evaluation->on_terminal || !watch.size ||
                      (!merged->watch_conflicts &&
                       watchlist_merge(evaluation->watch, buffer_slice(&watch), false));

    if (consistent && task_is_barrier(task) &&
        meta.watch.size + meta.updates.size + meta.diagnostics.size > LARGEST_UNSUMMARISED)
        summarise(task, merged, &meta);
    meta.summaries = buffer_slice(&merged->summaries);
    output_meta_write(&meta, output);
    buffer_release(&watch);
    return consistent || fail_changed(error);
}

/* A task that stopped early, as for take(), leaves its split unhashed, and is then not cached. */
static struct digest key_of(const struct task *task) {
    return key_content(task->part,
                       &(struct key_effort){task->job->scheduler->results.cache, 0, NULL});
}

/* The metadata's digest is the shuffle's outcome, which all that read it will carry. */
static bool seal_barrier(const struct task *barrier, struct merged_meta *merged,
                         struct output_meta meta, struct blob *output, struct error *error) {
    struct digest key = key_of(barrier);
    struct buffer shuffles = {0};

    if (!digest_known(key) || barrier->misnamed)
        key = digest_join_number(barrier->identity, barrier->misnamed ? barrier->serial : 0);
    wire_put_digest(&shuffles, key);
    wire_put_digest(&shuffles, meta.digest);
    meta.shuffles = buffer_slice(&shuffles);

    bool sealed = seal(barrier, merged, meta, output, error);
    if (sealed) {
        result_cache_put_outcome(&barrier->job->scheduler->results, key, meta.digest);
        superseded_by(barrier, key);
    }
    buffer_release(&shuffles);
    return sealed;
}

static bool has_misnamed_input(const struct task *task) {
    vector_each (input, &task->inputs)
        if ((*input)->misnamed)
            return true;
    return false;
}

struct blob *task_result_of_barrier(struct task *barrier, struct error *error) {
    struct merged_meta merged = {0};
    struct blob *output = blob_new();
    struct output_meta meta = {0};

    barrier->misnamed = has_misnamed_input(barrier);
    vector_each (input, &barrier->inputs) {
        struct output_meta scatter;

        output_meta_read((*input)->output, &scatter);
        meta.digest = digest_join(meta.digest, scatter.digest);
    }

    if (!inherit(&merged, barrier, NULL, error) ||
        !seal_barrier(barrier, &merged, meta, output, error)) {
        blob_release(output);
        output = NULL;
    }
    merged_meta_release(&merged);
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

/* Gathers the metadata of what the marked nodes have made, or with NULL all of them. */
static bool gather_meta(struct attempt *attempt, const bool *nodes, struct merged_meta *merged,
                        struct error *error) {
    const struct task *task = attempt->task;
    const struct attempt_report *report = &attempt->report;
    struct wire updates = report->updates;

    if (attempt->worker->observer)
        observer_encode(attempt->worker->observer, &merged->observed);
    attempt->observed_size = merged->observed.size;
    add_watch(merged, buffer_slice(&merged->observed));
    add_watch(merged, report->watch);
    untracked_date_task(task, attempt->worker, merged->watch);
    if (attempt->resumption.earlier) {
        struct output_meta meta;

        output_meta_read(attempt->resumption.earlier, &meta);
        add_watch(merged, meta.watch);
    }
    split_diagnostics_merge(&merged->diagnostics,
                            buffer_slice(&attempt->inputs.diagnostics.encoded));
    vector_each (node, &task->stage.nodes) {
        if (!stage_node_runs(node) || !(node->part.step->flags & STEP_ACCUMULATES))
            continue;

        struct slice update = wire_bytes(&updates);
        if (!nodes || nodes[node - task->stage.nodes.items])
            add_update(merged, node->part.step->plan_digest, node->part.partition, update);
    }
    return inherit(merged, task, nodes, error);
}

/* Takes the records and the digest from `meta`. */
static bool describe(struct attempt *attempt, const bool *nodes, struct merged_meta *merged,
                     struct output_meta meta, struct blob *output, struct error *error) {
    const struct task *task = attempt->task;
    struct buffer shuffles = {0};

    if (!gather_meta(attempt, nodes, merged, error))
        return false;

    outcomes_encode(&merged->outcomes, &shuffles);
    meta.shuffles = buffer_slice(&shuffles);

    bool sealed = (task_is_barrier(task) ? seal_barrier : seal)(task, merged, meta, output, error);
    buffer_release(&shuffles);
    return sealed;
}

static void cache_output(const struct attempt *attempt) {
    const struct task *task = attempt->task;
    struct digest key = key_of(task);
    enum storage_level level = untracked_place(task, key, attempt->output);

    if (attempt->report.transient && task->part.step->kind == STEP_SCATTER)
        level &= STORAGE_MEMORY;
    if (!digest_known(key) || task->part.step->flags & STEP_VOLATILE)
        return;

    result_cache_put(&task->job->scheduler->results, key, attempt->output, level, task->job->id);
    resume_remember(task, task_own_output(task), key);
    superseded_by(task, key);
}

/* What the worker has read for the steps after the stored one counts too, as it cannot be told
 * apart.
 */
static void cache_stored(struct attempt *attempt, const struct stored_records *stored) {
    const struct task *task = attempt->task;
    struct scheduler *scheduler = task->job->scheduler;
    struct part part = task->stage.nodes.items[stored->node].part;
    struct digest key = store_key(part, &(struct key_effort){.notes = scheduler->results.cache});
    bool *beneath = stage_find_beneath(&task->stage, stored->node);
    struct merged_meta merged = {0};
    struct error ignored;

    if (digest_known(key) &&
        describe(attempt, beneath, &merged, (struct output_meta){.records = stored->records},
                 stored->blob, &ignored)) {
        result_cache_put(
            &scheduler->results, key, stored->blob,
            untracked_place_stored(task->job->evaluation, step_owner(part.step), stored->blob),
            task->job->id);
        resume_remember(task, (struct task_output){stored->node, true}, key);
        superseded_by_store(task, part, key);
        task->job->stored_bytes += blob_size(stored->blob);
        scheduler->counters.stored_blocks_written++;
    }
    merged_meta_release(&merged);
    free(beneath);
}

static void note_expiry(const struct attempt *attempt) {
    const struct task *task = attempt->task;
    const struct scheduler *scheduler = task->job->scheduler;

    if (scheduler->options->stores && (untracked_expires(task->job->evaluation, attempt->output) ||
                                       (store_is_apart(task->part) && !attempt->stored.count)))
        store_note_expiry(&task->stage, &task->stores, scheduler->results.cache);
}

struct blob *task_result_of_task(struct attempt *attempt, struct error *error) {
    struct task *task = attempt->task;
    struct output_meta meta = {.records = attempt->report.records,
                               .digest = attempt->report.digest};
    struct merged_meta merged = {0};

    count_work(attempt);
    task->misnamed = attempt->inputs.misnamed || has_misnamed_input(task);

    /* If it is not this attempt's, a reader has seen the start of an earlier one. */
    bool sound = (task->output == attempt->output ||
                  output_meta_check_start(attempt->output, task->output, error)) &&
                 describe(attempt, NULL, &merged, meta, attempt->output, error);
    if (sound && !merged.watch_conflicts && !task_is_barrier(task) && !task->misnamed) {
        cache_output(attempt);
        vector_each (stored, &attempt->stored)
            cache_stored(attempt, stored);
        note_expiry(attempt);
    }
    merged_meta_release(&merged);
    return sound ? blob_retain(attempt->output) : NULL;
}
