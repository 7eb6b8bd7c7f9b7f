#include "dataset/status.h"

#include <inttypes.h>

#include "base/clock.h"
#include "dataset/control.h"
#include "dataset/explain.h"
#include "dataset/partition_forms.h"
#include "dataset/target.h"
#include "dataset/warnings.h"
#include "graph/partition_key.h"
#include "sched/untracked.h"

/* Long enough for a script to show its syntax error or its partitions; not for an endless one. */
#define BRIEFLY (750 * MILLISECOND)

/* NULL if there is none, or if it is that of the version's own script. */
static const struct failure *recorded_failure(const struct version *version,
                                              const struct step *step) {
    return version->state != VERSION_FAILED && version_failure(version, step) ? version->failure
                                                                              : NULL;
}

bool status_has_failed(const struct version *version, const struct step *step) {
    const struct failure *failure = recorded_failure(version, step);

    return failure ? !content_may_fail_alone(failure->content) : version->state == VERSION_FAILED;
}

void status_describe_failure(const struct version *version, const struct step *step,
                             struct buffer *out) {
    const struct error *error = version_failure(version, step);
    const struct failure *failure = recorded_failure(version, step);

    if (failure && failure->evaluation != version->evaluation->id &&
        watchlist_newest_in(version->evaluation->watch, version->engine->options->ctl ?: "") >
            failure->began)
        buffer_format(out, "From before the script was edited; read the dataset to run it anew:\n");
    if (error)
        buffer_format(out, "%s\n", error->message);
    if (failure && failure->content.kind == CONTENT_SUM)
        buffer_format(out, "  in adding up the records for sum\n");
    else if (failure && *failure->content.ending)
        buffer_format(out, "  in writing the records as %s\n", failure->content.ending);
}

bool target_has_failed(struct engine *engine, struct target target) {
    monitor_lock(engine_monitor(engine));
    const struct version *version = map_get(&engine->versions, target_key(target));
    bool failed = version && status_has_failed(version, version->result);
    monitor_unlock(engine_monitor(engine));
    return failed;
}

static void report_error(const struct resolved_target *resolved, struct buffer *out) {
    struct monitor *monitor = engine_monitor(resolved->version->engine);

    monitor_lock(monitor);
    status_describe_failure(resolved->version, resolved->step, out);
    monitor_unlock(monitor);
}

/* A look at which of a dataset's partitions are cached. */
struct survey {
    struct version *version;
    struct map summaries;        /* those that have been met: whether each is still good */
    struct watchlist *untracked; /* what any entry has read of that kind, good or not */
    struct buffer numbers;
    uint64_t count;
};

static void survey_release(struct survey *survey) {
    map_release(&survey->summaries, NULL);
    watchlist_free(survey->untracked);
    buffer_release(&survey->numbers);
}

static bool is_good(struct survey *survey, struct slice watch) {
    struct untracked_list entries = {0};

    watchlist_decode_untracked(watch, &entries);
    vector_each (entry, &entries.all)
        watchlist_add_untracked(survey->untracked, entry);

    bool good = !entries.all.count || untracked_allows(survey->version->evaluation, watch);
    untracked_list_release(&entries);
    return good;
}

/* Records the entry's diagnostics too, so that they show before anyone has read it. */
static bool has_entry(struct survey *survey, struct digest key) {
    enum {
        GONE = 1,
        GOOD
    };
    struct blob entry = {0};
    struct output_meta meta;

    bool cached = cache_peek(survey->version->engine->scheduler.results.cache, key, &entry.meta);
    if (cached && output_meta_read(&entry, &meta)) {
        evaluation_add_diagnostics(survey->version->evaluation, meta.diagnostics);
        cached = is_good(survey, meta.watch);
        for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);) {
            struct digest name = wire_digest(&in);

            if (!map_get(&survey->summaries, name))
                map_put_number(&survey->summaries, name, has_entry(survey, name) ? GOOD : GONE);
            cached &= map_get_number(&survey->summaries, name) == GOOD ||
                      evaluation_summary(survey->version->evaluation, name);
        }
    }
    buffer_release(&entry.meta);
    return cached;
}

static bool is_cached(struct survey *survey, size_t form, struct part part) {
    struct cache *cache = survey->version->engine->scheduler.results.cache;
    struct digest key = partition_form_key(form, part, &(struct key_effort){cache, 0, NULL});

    return digest_known(key) && has_entry(survey, key);
}

/* A partition is cached if its text is, or its stored records are. */
static bool has_partition(const struct resolved_target *resolved, const struct layout *file,
                          uint64_t partition, struct survey *survey) {
    struct form forms[FORMS];
    bool cached = false;

    partition_forms_find(forms, resolved, file, partition,
                         (struct header_search){.in_cache = true});
    for (struct form *form = forms; !cached && form < forms + FORMS; form++) {
        cached = form->exists;
        vector_each (part, &form->parts)
            cached &= is_cached(survey, (size_t)(form - forms), *part);
    }
    partition_forms_release(forms);
    return cached;
}

static struct survey survey_of(const struct resolved_target *resolved) {
    struct survey survey = {resolved->version, .untracked = watchlist_new()};
    struct step *step = resolved->step;
    struct layout layout;
    struct error ignored;

    if (!step)
        return survey;

    bool laid_out = layout_init(&layout, resolved, (struct content){.kind = CONTENT_DATA},
                                (struct header_search){.in_cache = true}, &ignored);
    for (uint64_t i = 0; step->partitions <= STEP_MOST_INPUTS && i < step->partitions; i++) {
        if (has_partition(resolved, laid_out ? &layout : NULL, i, &survey))
            buffer_format(&survey.numbers, "%s%" PRIu64, survey.count++ ? " " : "", i);
    }
    return survey;
}

/* Under the monitor. */
static bool is_running(const struct version *version, int64_t since) {
    list_each (link, &version->engine->scheduler.jobs) {
        const struct job *job = CONTAINER_OF(link, struct job, member);

        if (job->evaluation == version->evaluation && job->started >= since &&
            job_has_work_left(job))
            return true;
    }
    return version->state == VERSION_RUNNING;
}

/* Under the monitor. A job that was under way at a failure is only winding down. */
static const char *state_of(const struct resolved_target *resolved, uint64_t cached,
                            uint64_t size) {
    const struct version *version = resolved->version;
    bool failed = status_has_failed(version, resolved->step);

    if (is_running(version, failed && version->failure ? version->failure->time : 0))
        return "running";
    if (failed)
        return "failed";
    if (resolved->step && cached == resolved->step->partitions && (cached || size == 0))
        return "cached";
    return cached ? "partial" : "lazy";
}

static void put_number(struct buffer *out, const char *key, uint64_t number, bool known) {
    if (known)
        buffer_format(out, "%s: %" PRIu64 "\n", key, number);
    else
        buffer_format(out, "%s: unknown\n", key);
}

static void report_status(const struct resolved_target *resolved, uint64_t size,
                          struct buffer *out) {
    struct version *version = resolved->version;
    const struct step *step = resolved->step;
    struct survey survey = survey_of(resolved);

    monitor_lock(engine_monitor(version->engine));
    const char *state = state_of(resolved, survey.count, size);
    monitor_unlock(engine_monitor(version->engine));

    buffer_format(out, "state: %s\n", state);
    put_number(out, "partitions", step ? step->partitions : 0, step);
    put_number(out, "cached", survey.count, true);
    buffer_format(out, "cached_parts: %s\n", buffer_string(&survey.numbers));
    put_number(out, "bytes", size, size != SIZE_UNKNOWN);
    put_number(out, "warnings", warnings_count(version->evaluation, NULL), true);
    put_number(out, "rejects", warnings_count_rejects(version->evaluation), true);
    untracked_describe(version->evaluation, survey.untracked, out);
    survey_release(&survey);
}

static void report_log(const struct resolved_target *resolved, struct buffer *out) {
    struct survey survey = survey_of(resolved); /* for the diagnostics that it finds */

    survey_release(&survey);
    observation_describe(resolved->version->evaluation->observation, out);
    warnings_print(resolved->version->evaluation, out);
    log_read(&resolved->version->evaluation->log, out);
}

bool target_report(struct engine *engine, struct target target, enum report report,
                   struct buffer *out, struct waiter *waiter, struct error *error) {
    bool needs_graph = report == REPORT_EXPLAIN || report == REPORT_DOT;
    struct version_demand demand = {DEPTH_OUTLINE, .waiter = waiter,
                                    .patience = needs_graph ? 0 : BRIEFLY};
    struct resolved_target resolved;

    if (!resolved_target_open(&resolved, engine, target, demand, error))
        return false;

    switch (report) {
    case REPORT_EXPLAIN:
        explain_as_text(&resolved, out);
        break;
    case REPORT_DOT:
        explain_as_dot(&resolved, out);
        break;
    case REPORT_STATUS:
        report_status(&resolved,
                      content_peek(engine, target, (struct content){.kind = CONTENT_DATA}).size,
                      out);
        break;
    case REPORT_ERROR:
        report_error(&resolved, out);
        break;
    case REPORT_LOG:
        report_log(&resolved, out);
        break;
    case REPORT_PERSIST:
        buffer_format(out, "%s\n",
                      control_level_name(resolved.step ? resolved.step->level : STORAGE_NONE));
        break;
    }
    resolved_target_close(&resolved);
    return true;
}
