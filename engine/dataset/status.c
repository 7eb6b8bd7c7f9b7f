#include "dataset/status.h"

#include <inttypes.h>

#include "base/clock.h"
#include "dataset/control.h"
#include "dataset/explain.h"
#include "dataset/partition_forms.h"
#include "dataset/target.h"
#include "dataset/warnings.h"
#include "graph/partition_key.h"

/* Long enough for a script to show its syntax error or its partitions; not for an endless one. */
#define BRIEFLY (750 * MILLISECOND)

bool target_has_failed(struct engine *engine, struct target target) {
    monitor_lock(engine_monitor(engine));
    const struct version *version = map_get(&engine->versions, target_key(target));
    bool failed = version && version_failure(version, version->result);
    monitor_unlock(engine_monitor(engine));
    return failed;
}

static void report_error(const struct resolved_target *resolved, struct buffer *out) {
    struct monitor *monitor = engine_monitor(resolved->version->engine);

    monitor_lock(monitor);
    const struct error *failure = version_failure(resolved->version, resolved->step);
    if (failure)
        buffer_format(out, "%s\n", failure->message);
    monitor_unlock(monitor);
}

/* Records the entry's diagnostics too, so that they show before anyone has read it. */
static bool has_entry(struct version *version, struct digest key, struct map *summaries_seen) {
    struct blob entry = {0};
    struct output_meta meta;

    bool cached = cache_peek(version->engine->scheduler.results.cache, key, &entry.meta);
    if (cached && output_meta_read(&entry, &meta)) {
        evaluation_add_diagnostics(version->evaluation, meta.diagnostics);
        for (struct wire in = wire_over(meta.summaries); wire_has_more(&in);) {
            struct digest name = wire_digest(&in);

            if (!map_get(summaries_seen, name)) {
                map_put(summaries_seen, name, version);
                has_entry(version, name, summaries_seen);
            }
        }
    }
    buffer_release(&entry.meta);
    return cached;
}

static bool is_cached(struct version *version, struct part part, struct map *summaries_seen) {
    struct cache *cache = version->engine->scheduler.results.cache;
    struct digest key = key_content(part, &(struct key_effort){cache, 0, NULL});

    return digest_known(key) && has_entry(version, key, summaries_seen);
}

/* A partition is cached if its text is, or its stored records are. */
static bool has_partition(const struct resolved_target *resolved, const struct layout *file,
                          uint64_t partition, struct map *summaries_seen) {
    struct form forms[FORMS];
    bool cached = false;

    partition_forms_find(forms, resolved, file, partition,
                         (struct header_search){.in_cache = true});
    for (struct form *form = forms; !cached && form < forms + FORMS; form++) {
        cached = form->exists;
        vector_each (part, &form->parts)
            cached &= is_cached(resolved->version, *part, summaries_seen);
    }
    partition_forms_release(forms);
    return cached;
}

static uint64_t list_cached(const struct resolved_target *resolved, struct buffer *numbers) {
    struct step *step = resolved->step;
    struct layout layout;
    struct error ignored;
    struct map seen = {0};
    uint64_t count = 0;

    bool laid_out = layout_init(&layout, resolved, (struct content){.kind = CONTENT_DATA},
                                (struct header_search){.in_cache = true}, &ignored);
    for (uint64_t i = 0; step->partitions <= STEP_MOST_INPUTS && i < step->partitions; i++) {
        if (has_partition(resolved, laid_out ? &layout : NULL, i, &seen)) {
            buffer_format(numbers, "%s%" PRIu64, count ? " " : "", i);
            count++;
        }
    }
    map_release(&seen, NULL);
    return count;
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
    bool failed = version_failure(version, resolved->step);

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
    struct buffer numbers = {0};
    uint64_t cached = step ? list_cached(resolved, &numbers) : 0;

    monitor_lock(engine_monitor(version->engine));
    const char *state = state_of(resolved, cached, size);
    monitor_unlock(engine_monitor(version->engine));

    buffer_format(out, "state: %s\n", state);
    put_number(out, "partitions", step ? step->partitions : 0, step);
    put_number(out, "cached", cached, true);
    buffer_format(out, "cached_parts: %s\n", buffer_string(&numbers));
    put_number(out, "bytes", size, size != SIZE_UNKNOWN);
    put_number(out, "warnings", warnings_count(version->evaluation, NULL), true);
    put_number(out, "rejects", warnings_count_rejects(version->evaluation), true);
    buffer_release(&numbers);
}

static void report_log(const struct resolved_target *resolved, struct buffer *out) {
    struct buffer numbers = {0};

    if (resolved->step)
        list_cached(resolved, &numbers); /* for the diagnostics that it finds */
    buffer_release(&numbers);

    monitor_lock(engine_monitor(resolved->version->engine));
    bool expires = resolved->version->lifetime;
    monitor_unlock(engine_monitor(resolved->version->engine));

    observation_describe(resolved->version->evaluation->observation, expires, out);
    warnings_print(resolved->version->evaluation, out);
    log_read(&resolved->version->evaluation->log, out);
}

bool target_report(struct engine *engine, struct target target, enum report report,
                   struct buffer *out, struct waiter *waiter, struct error *error) {
    bool needs_graph = report == REPORT_EXPLAIN || report == REPORT_DOT;
    struct demand demand = {DEPTH_OUTLINE, .waiter = waiter, .patience = needs_graph ? 0 : BRIEFLY};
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
